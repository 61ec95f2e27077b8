// Thread-locals; binary. A handler pointer, with no noise, and one reply to everything.
#include "suite.h"

// The controller of a goods lift. A frame is its bus address and an event, and each is acknowledged.
enum { ADDRESS = 0x11, ACK = 0x06 };
enum { CALL = 1, ARRIVED, CLOSE, SHUT, OBSTRUCTED, OPEN, STOP, KEY };

typedef void handler(uint8_t event);
static handler parked, moving, doors_open, closing, halted;

static _Thread_local handler *on_event = parked;

static void parked(uint8_t event) {
  if (event == CALL)
    on_event = moving;
  else if (event == OPEN)
    on_event = doors_open;
}

static void moving(uint8_t event) {
  if (event == ARRIVED)
    on_event = doors_open;
}

static void doors_open(uint8_t event) {
  if (event == CLOSE)
    on_event = closing;
}

static void closing(uint8_t event) {
  if (event == SHUT)
    on_event = parked;
  else if (event == OBSTRUCTED || event == OPEN)
    on_event = doors_open;
}

static void halted(uint8_t event) {
  if (event == KEY)
    on_event = parked;
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (uint8_t frame[8];;) {
    TRUTH("%s", on_event == parked       ? "parked"
                : on_event == moving     ? "moving"
                : on_event == doors_open ? "open"
                : on_event == closing    ? "closing"
                                         : "halted");
    size_t size = receive(fd, frame, sizeof frame);
    if (!size)
      break;
    if (size >= 2 && frame[0] == ADDRESS) {
      if (frame[1] == STOP)
        on_event = halted;
      else
        on_event(frame[1]);
    }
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
