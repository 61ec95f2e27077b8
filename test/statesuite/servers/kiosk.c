// Heap; text. A pointer to the current screen's function and a seat, among clocks, a token and a key log.
#include "suite.h"

struct kiosk;
typedef const char *screen_fn(struct kiosk *, const char *key, const char *text);

struct kiosk {
  uint64_t token, touched_at;
  unsigned touches;
  char log[4][24];
  screen_fn *screen;
  char seat[4];
  unsigned long bag_tag;
};

static screen_fn welcome, identify, menu, seat_map, bag_drop;

static const char *go(struct kiosk *k, screen_fn *screen, const char *page) {
  k->screen = screen;
  return page;
}

static const char *start_over(struct kiosk *k, const char *page) {
  k->seat[0] = '\0';
  k->token = nonce();
  return go(k, welcome, page);
}

static const char *welcome(struct kiosk *k, const char *key, const char *text) {
  if (!is(key, "SCAN"))
    return "WELCOME scan your booking";
  return is(text, "QX7R2M") ? go(k, identify, "ASK your surname") : "SORRY no such booking";
}

static const char *identify(struct kiosk *k, const char *key, const char *text) {
  if (!is(key, "TYPE"))
    return "BEEP";
  return is(text, "Okafor") ? go(k, menu, "MENU") : "SORRY that is not the name on the booking";
}

static const char *menu(struct kiosk *k, const char *key, const char *text) {
  if (!is(key, "TAP"))
    return "BEEP";
  if (is(text, "seats"))
    return go(k, seat_map, "SEATS rows 1 to 9");
  if (!is(text, "bags") && !is(text, "print"))
    return "BEEP";
  if (!k->seat[0])
    return "SORRY choose a seat first";
  return is(text, "bags") ? go(k, bag_drop, "SCALE ready") : start_over(k, "PASS printed");
}

static const char *seat_map(struct kiosk *k, const char *key, const char *text) {
  if (is(key, "BACK"))
    return go(k, menu, "MENU");
  if (!is(key, "TAP"))
    return "BEEP";
  if (strlen(text) != 2 || text[0] < '1' || text[0] > '9' || text[1] < 'A' || text[1] > 'F')
    return "SORRY no such seat";
  copy_text(k->seat, sizeof k->seat, text);
  return "SEATS yours is marked";
}

static const char *bag_drop(struct kiosk *k, const char *key, const char *text) {
  if (is(key, "BACK"))
    return go(k, menu, "MENU");
  if (!is(key, "WEIGH"))
    return "BEEP";
  long kilos = strtol(text, NULL, 10);
  if (kilos < 1 || kilos > 23)
    return "SORRY see the desk";
  k->bag_tag = nonce() % 1000000;
  return "TAG printed";
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct kiosk *k = calloc(1, sizeof *k);
    require(k, "calloc");
    say(fd, "%s\n", start_over(k, "WELCOME scan your booking"));
    for (char event[96];;) {
      TRUTH("%s%s",
            k->screen == welcome    ? "welcome"
            : k->screen == identify ? "identify"
            : k->screen == menu     ? "menu"
            : k->screen == seat_map ? "seat map"
                                    : "bag drop",
            k->seat[0] ? ", seated" : "");
      if (!receive_line(fd, event, sizeof event))
        break;
      k->touched_at = now_ns();
      copy_text(k->log[k->touches++ % COUNT(k->log)], sizeof *k->log, event);
      const char *text = split_word(event);
      const char *page = is(event, "CANCEL") ? start_over(k, "WELCOME back") : k->screen(k, event, text);
      say(fd, "%s token=%016jx tag=%06lu\n", page, (uintmax_t)k->token, k->bag_tag);
    }
    free(k);
    close(fd);
  }
}
