// Globals; binary. An enum and a byte of flags, with no noise, and one reply to everything.
#include "suite.h"

// A frame is a start byte, an operation, and its operands.
enum operation { POLL, ARM, DISARM, SENSOR, BYPASS, SILENCE, SERVICE };
enum sensor { DOOR = 1, WINDOW, MOTION };
enum { START = 0x02, ACKNOWLEDGE = 0x06 };

enum mode { DISARMED, ARMED, ENTRY, RINGING, SILENCED, IN_SERVICE };
enum { IGNORE_MOTION = 1 << 2 };

static const uint8_t user_code[] = {1, 9, 8, 4}, installer_code[] = {7, 7, 0, 3};

static enum mode mode;
// A bypass is chosen while disarmed, and lasts until the panel is disarmed again or something trips it.
static uint8_t options;

static bool matches(const uint8_t *operands, size_t size, const uint8_t code[4]) {
  return size == 4 && memcmp(operands, code, 4) == 0;
}

static void enter(enum mode next) {
  mode = next;
  if (next != ARMED)
    options = 0;
}

static void on_sensor(uint8_t sensor) {
  if (sensor < DOOR || sensor > MOTION || (sensor == MOTION && options & IGNORE_MOTION))
    return;
  switch (mode) {
  case ARMED:
    enter(sensor == DOOR ? ENTRY : RINGING);
    break;
  case ENTRY:
    // Whoever came in may walk to the keypad.
    if (sensor == WINDOW)
      enter(RINGING);
    break;
  case SILENCED:
    enter(RINGING);
    break;
  default:
    break;
  }
}

static void on_disarm(const uint8_t *operands, size_t size) {
  if (mode == IN_SERVICE)
    return;
  if (matches(operands, size, user_code))
    enter(DISARMED);
  else if (mode == ENTRY)
    enter(RINGING);
}

static void handle(uint8_t operation, const uint8_t *operands, size_t size) {
  switch (operation) {
  case ARM:
    if (mode == DISARMED)
      enter(ARMED);
    break;
  case DISARM:
    on_disarm(operands, size);
    break;
  case SENSOR:
    if (size == 1)
      on_sensor(operands[0]);
    break;
  case BYPASS:
    if (mode == DISARMED)
      options ^= IGNORE_MOTION;
    break;
  case SILENCE:
    if (mode == RINGING)
      enter(SILENCED);
    break;
  case SERVICE:
    if ((mode == DISARMED || mode == IN_SERVICE) && matches(operands, size, installer_code))
      enter(mode == DISARMED ? IN_SERVICE : DISARMED);
    break;
  }
}

// Every frame is acknowledged alike, so that a listener learns nothing of the codes.
static void serve(int fd) {
  enter(DISARMED);
  for (uint8_t frame[32];;) {
    TRUTH("%s%s", NAME(mode, "disarmed", "armed", "entry", "ringing", "silenced", "in service"),
          options & IGNORE_MOTION ? ", bypass" : "");
    size_t size = receive(fd, frame, sizeof frame);
    if (!size)
      break;
    if (size >= 2 && frame[0] == START)
      handle(frame[1], frame + 2, size - 2);
    transmit(fd, &(uint8_t){ACKNOWLEDGE}, 1);
  }
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
