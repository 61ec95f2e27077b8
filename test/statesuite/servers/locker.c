// A parcel locker; text, quiet. Bit-fields and a count of wrong codes, in a struct on the stack.
#include "suite.h"

#define MAX_MISSES 3

struct locker {
  char site[40];
  char pickup_code[8], service_key[8];
  uint16_t width_mm, height_mm, depth_mm;
  unsigned chilled : 1, door_open : 1, occupied : 1, misses : 2;
};

// Returns the status to reply with.
static int operate(struct locker *box, const char *command, const char *operand) {
  if (is(command, "close")) {
    if (!box->door_open)
      goto conflict;
    box->door_open = 0;
  } else if (is(command, "put") || is(command, "take")) {
    // The scale in the floor reports these.
    bool loaded = is(command, "put");
    if (!box->door_open || box->occupied == loaded)
      goto conflict;
    box->occupied = loaded;
  } else if (is(command, "deliver")) {
    if (box->door_open || box->occupied)
      goto conflict;
    box->door_open = 1;
  } else if (is(command, "collect")) {
    if (box->door_open || !box->occupied)
      goto conflict;
    if (box->misses == MAX_MISSES)
      return 423;
    if (strcmp(operand, box->pickup_code) != 0) {
      box->misses++;
      return 403;
    }
    goto release;
  } else if (is(command, "service")) {
    if (strcmp(operand, box->service_key) != 0)
      return 403;
    goto release;
  } else if (!is(command, "ping")) {
    return 400;
  }
  return 200;

release:
  box->misses = 0;
  box->door_open = 1;
  return 200;
conflict:
  return 409;
}

static void attend(int fd) {
  struct locker box = {.site = "Station Road, bay 12",
                       .pickup_code = "4711",
                       .service_key = "k9",
                       .width_mm = 410,
                       .height_mm = 190,
                       .depth_mm = 640};
  for (;;) {
    char line[64];
    TRUTH("%s-%s-%d", box.door_open ? "open" : "shut", box.occupied ? "full" : "empty", box.misses);
    if (!receive_line(fd, line, sizeof line))
      return;
    const char *operand = split_word(line);
    say(fd, "%d %s\n", operate(&box, line, operand), box.site);
    // A code is not to outlive its request.
    explicit_bzero(line, sizeof line);
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    attend(fd);
    close(fd);
  }
}
