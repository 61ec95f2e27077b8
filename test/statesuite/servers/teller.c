// A cash machine; text. A screen and a count of PIN tries on the heap, beside a journal and running totals.
#include "suite.h"

typedef enum { SCREEN_WELCOME, SCREEN_PIN, SCREEN_MENU, SCREEN_CONFIRM, SCREEN_CASH, SCREEN_RETAINED } Screen;

typedef struct {
  uint64_t when;
  char text[40];
} JournalEntry;

typedef struct {
  int fd;
  unsigned long sequence;
  char card[20];
  short tries_left;
  Screen screen;
  unsigned long amount, dispensed;
  JournalEntry journal[4];
} Terminal;

static void journal_add(Terminal *t, const char *line) {
  JournalEntry *entry = &t->journal[t->sequence++ % COUNT(t->journal)];
  entry->when = now_ns();
  copy_text(entry->text, sizeof entry->text, line);
}

static const char *terminal_step(Terminal *t, const char *key, const char *value) {
  if (is(key, "CANCEL") && t->screen != SCREEN_CASH && t->screen != SCREEN_RETAINED) {
    t->screen = t->screen == SCREEN_CONFIRM ? SCREEN_MENU : SCREEN_WELCOME;
    return "CANCELLED";
  }
  switch (t->screen) {
  case SCREEN_WELCOME:
    if (!is(key, "CARD") || !*value)
      return "INSERT your card";
    copy_text(t->card, sizeof t->card, value);
    t->tries_left = 3;
    t->screen = SCREEN_PIN;
    return "ENTER your PIN";
  case SCREEN_PIN:
    if (!is(key, "PIN"))
      return "ENTER your PIN";
    if (strcmp(value, "4071") == 0) {
      t->screen = SCREEN_MENU;
      return "MENU";
    }
    if (--t->tries_left > 0)
      return "WRONG PIN";
    t->screen = SCREEN_RETAINED;
    return "RETAINED call your bank";
  case SCREEN_MENU:
    if (!is(key, "WITHDRAW"))
      return "MENU";
    t->amount = strtoul(value, NULL, 10);
    if (t->amount == 0 || t->amount > 500)
      return "REFUSED amount";
    t->screen = SCREEN_CONFIRM;
    return "CONFIRM the amount";
  case SCREEN_CONFIRM:
    if (!is(key, "YES"))
      return "CONFIRM the amount";
    t->dispensed += t->amount;
    t->screen = SCREEN_CASH;
    return "TAKE your cash";
  case SCREEN_CASH:
    if (!is(key, "TAKEN"))
      return "TAKE your cash";
    t->screen = SCREEN_MENU;
    return "MENU";
  default:
    return "RETAINED call your bank";
  }
}

int main(void) {
  int listener = open_listener();
  while (true) {
    int fd = next_client(listener);
    Terminal *t = calloc(1, sizeof(Terminal));
    require(t, "calloc");
    t->fd = fd;
    while (true) {
      char line[96];
      TRUTH("%s%s", NAME(t->screen, "welcome", "pin", "menu", "confirm", "cash", "retained"),
            t->screen == SCREEN_PIN ? NAME(t->tries_left - 1, ", 1 try", ", 2 tries", ", 3 tries") : "");
      if (receive_line(t->fd, line, sizeof line) == 0)
        break;
      journal_add(t, line);
      const char *value = split_word(line);
      const char *prompt = terminal_step(t, line, value);
      say(t->fd, "%s #%lu\r\n", prompt, t->sequence);
    }
    close(t->fd);
    free(t);
  }
}
