// Globals; binary, and every reply is the same. Bit-fields of a control register, and little else that
// changes.
#include "suite.h"

// A frame is an opcode, an operand, and a check byte that makes the three sum to zero.
#define OP_DOOR 0x10
#define OP_SETPOINT 0x20
#define OP_BAKE 0x30
#define OP_CLEAN 0x31
#define OP_CANCEL 0x40
#define OP_COOLED 0x50
#define ACK 0x06

// The setpoint is in steps of 10 degrees Celsius, and is 0 while there is none.
#define SETPOINT_MIN 5
#define SETPOINT_MAX 28

static volatile struct {
  unsigned lamp : 1;
  unsigned door_open : 1;
  unsigned element : 1;
  unsigned fan : 1;
  unsigned latch : 1;
} ctl;

static volatile uint8_t setpoint;

static void on_door(bool open) {
  if (ctl.latch)
    return;
  ctl.door_open = ctl.lamp = open;
  if (open)
    ctl.element = ctl.fan = 0;
}

static void execute(uint8_t op, uint8_t operand) {
  switch (op) {
  case OP_DOOR:
    on_door(operand & 1);
    break;
  case OP_SETPOINT:
    if (!ctl.latch && operand >= SETPOINT_MIN && operand <= SETPOINT_MAX)
      setpoint = operand;
    break;
  case OP_BAKE:
    if (setpoint && !ctl.door_open)
      ctl.element = ctl.fan = 1;
    break;
  case OP_CLEAN:
    if (ctl.door_open || ctl.element || ctl.latch)
      break;
    setpoint = 0;
    ctl.latch = ctl.element = 1;
    break;
  case OP_CANCEL:
    // After a cleaning, the door stays latched and the fan runs until the cavity has cooled.
    setpoint = 0;
    ctl.element = 0;
    ctl.fan = ctl.latch;
    break;
  case OP_COOLED:
    if (!ctl.element)
      ctl.latch = ctl.fan = 0;
    break;
  }
}

static void reset(void) {
  ctl.lamp = ctl.door_open = ctl.element = ctl.fan = ctl.latch = 0;
  setpoint = 0;
}

int main(void) {
  for (int listener = open_listener();;) {
    int bus = next_client(listener);
    reset();
    for (uint8_t frame[8];;) {
      TRUTH("%s%s",
            ctl.latch     ? NAME(ctl.element, "cooling", "cleaning")
            : ctl.element ? "baking"
                          : NAME(ctl.door_open, "closed", "open"),
            setpoint ? ", set" : "");
      size_t size = receive(bus, frame, sizeof frame);
      if (size == 0)
        break;
      if (size >= 3 && (uint8_t)(frame[0] + frame[1] + frame[2]) == 0)
        execute(frame[0], frame[1]);
      transmit(bus, &(uint8_t){ACK}, 1);
    }
    close(bus);
  }
}
