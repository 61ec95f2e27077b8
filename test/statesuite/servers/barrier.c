// Thread-locals; binary. A plain int and a bool, with no noise, and one reply to everything.
#include "suite.h"

// The controller of a car park's barrier. A frame is a start byte, an event, and the event's complement.
enum { START = 0x02, ACK = 0x06 };
enum event { POLL, TICKET, AT_TOP, CAR_PASSED, AT_BOTTOM, OBSTACLE, HOLD, RELEASE };

#define DOWN 0
#define RISING 1
#define UP 2
#define FALLING 3

static __thread int arm;
// An attendant can hold the arm up.
static __thread bool held;

static void raise_arm(void) {
  if (arm != UP)
    arm = RISING;
}

static void react(uint8_t event) {
  switch (event) {
  case TICKET:
    raise_arm();
    break;
  case AT_TOP:
    if (arm == RISING)
      arm = UP;
    break;
  case CAR_PASSED:
    if (arm == UP && !held)
      arm = FALLING;
    break;
  case AT_BOTTOM:
    if (arm == FALLING)
      arm = DOWN;
    break;
  case OBSTACLE:
    if (arm == FALLING)
      arm = RISING;
    break;
  case HOLD:
    held = true;
    raise_arm();
    break;
  case RELEASE:
    held = false;
    break;
  }
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (uint8_t frame[16];;) {
    TRUTH("%s%s", NAME(arm, "down", "rising", "up", "falling"), held ? ", held" : "");
    size_t size = receive(fd, frame, sizeof frame);
    if (!size)
      break;
    if (size >= 3 && frame[0] == START && (frame[1] ^ frame[2]) == 0xff)
      react(frame[1]);
    transmit(fd, &(uint8_t){ACK}, 1);
  }
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, (void *)(intptr_t)next_client(listener)), "pthread_create");
    pthread_detach(thread);
  }
}
