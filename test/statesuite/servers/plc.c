// One byte in a struct of 128 KiB; binary. A cycle counter, a sensor's readings, and a ring of past requests.
#include "suite.h"

// A request is a transaction's ID of two bytes, a function, and an argument of two bytes.
enum function { READ = 1, STATUS, UNLOCK, LOCK, START, STOP, TRIP, ACKNOWLEDGE };
enum exception { NONE, BAD_FUNCTION, BAD_ARGUMENT, WRONG_MODE };
enum mode { LOCKED, STOPPED, RUNNING, TRIPPED };
enum { REQUEST_SIZE = 5, EXCEPTION = 0x80, KEY = 0x5a17, POINTS = 32768 };

struct event {
  uint64_t time;
  uint16_t transaction;
  uint8_t function, exception;
};

struct controller {
  uint32_t cycles;
  uint16_t temperature;
  uint16_t gains[POINTS];
  uint8_t mode;
  uint16_t offsets[POINTS];
  struct event events[8];
  unsigned next_event;
};

struct controller controller;

static void calibrate(void) {
  uint32_t value = 1;
  for (size_t i = 0; i < POINTS; i++) {
    value = value * 1664525 + 1013904223;
    controller.gains[i] = value >> 16;
    controller.offsets[i] = value >> 8;
  }
}

static enum exception move(enum mode from, enum mode to) {
  if (controller.mode != from)
    return WRONG_MODE;
  controller.mode = to;
  return NONE;
}

static enum exception perform(uint8_t function, uint16_t argument, uint16_t *result) {
  switch (function) {
  case READ:
    if (argument >= POINTS)
      return BAD_ARGUMENT;
    *result = (uint32_t)controller.temperature * controller.gains[argument] + controller.offsets[argument];
    return NONE;
  case STATUS:
    *result = controller.cycles;
    return NONE;
  case UNLOCK:
    return argument == KEY ? move(LOCKED, STOPPED) : BAD_ARGUMENT;
  case LOCK:
    return move(STOPPED, LOCKED);
  case START:
    return move(STOPPED, RUNNING);
  case STOP:
    return move(RUNNING, STOPPED);
  case TRIP:
    return move(RUNNING, TRIPPED);
  case ACKNOWLEDGE:
    return move(TRIPPED, STOPPED);
  default:
    return BAD_FUNCTION;
  }
}

static void handle(int fd, const uint8_t *request) {
  controller.cycles++;
  controller.temperature = 2000 + nonce() % 500;
  uint16_t result = 0;
  enum exception exception = perform(request[2], request[3] << 8 | request[4], &result);
  struct event event = {now_ns(), request[0] << 8 | request[1], request[2], exception};
  controller.events[controller.next_event] = event;
  controller.next_event = (controller.next_event + 1) % COUNT(controller.events);
  uint8_t code = exception ? EXCEPTION | exception : request[2];
  uint8_t reply[] = {code, request[0], request[1], result >> 8, result};
  transmit(fd, reply, sizeof reply);
}

static void serve(int fd) {
  for (uint8_t request[64];;) {
    TRUTH("%s", NAME(controller.mode, "locked", "stopped", "running", "tripped"));
    size_t size = receive(fd, request, sizeof request);
    if (!size)
      break;
    if (size >= REQUEST_SIZE)
      handle(fd, request);
  }
  close(fd);
}

int main(void) {
  calibrate();
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
