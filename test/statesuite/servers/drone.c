// A flight controller; binary. One field of a global vehicle of 40 KiB, with sensor noise and a flight log.
#include "suite.h"

// A frame is the magic, a sequence number, a command, and a parameter of two bytes, low byte first.
#define MAGIC 0xfe
enum {
  CMD_HEARTBEAT,
  CMD_CALIBRATE,
  CMD_ARM,
  CMD_DISARM,
  CMD_TAKEOFF,
  CMD_GOTO,
  CMD_HOLD,
  CMD_HOME,
  CMD_LAND,
  CMD_KILL
};
enum { ACK_ACCEPTED, ACK_DENIED, ACK_RANGE, ACK_UNSUPPORTED, ACK_BAD_FRAME };
enum { BOOT, STANDBY, ARMED, LOITER, GUIDED, RETURNING, TERMINATED };

#define IN(mode) (1u << (mode))
#define AIRBORNE (IN(LOITER) | IN(GUIDED) | IN(RETURNING))
#define UNCHANGED 0xff

static const struct rule {
  uint8_t from, to;
  uint16_t min, max;
} rules[] = {
    [CMD_HEARTBEAT] = {0xff, UNCHANGED, 0, UINT16_MAX},
    [CMD_CALIBRATE] = {IN(BOOT) | IN(STANDBY), STANDBY, 0, 359},
    [CMD_ARM] = {IN(STANDBY), ARMED, 1, 1},
    [CMD_DISARM] = {IN(ARMED), STANDBY, 0, 0},
    [CMD_TAKEOFF] = {IN(ARMED), LOITER, 2, 120},
    [CMD_GOTO] = {IN(LOITER) | IN(GUIDED), GUIDED, 0, 4095},
    [CMD_HOLD] = {IN(GUIDED) | IN(RETURNING), LOITER, 0, 0},
    [CMD_HOME] = {AIRBORNE, RETURNING, 0, 0},
    [CMD_LAND] = {IN(LOITER) | IN(RETURNING), ARMED, 0, 0},
    [CMD_KILL] = {AIRBORNE, TERMINATED, 21196, 21196},
};

struct vehicle {
  int16_t terrain[64][64];
  float gyro[3], attitude[3];
  uint64_t last_contact;
  uint16_t setpoint, flight_mode;
  uint32_t received, dropped;
  uint8_t next_sequence;
  struct {
    uint64_t time;
    float attitude[3];
    uint8_t frame[12];
  } log[1024];
} vehicle;

static void update_estimator(void) {
  uint64_t sample = nonce();
  for (int axis = 0; axis < 3; axis++, sample >>= 16) {
    vehicle.gyro[axis] = (int16_t)sample / 32768.0f;
    vehicle.attitude[axis] = 0.98f * vehicle.attitude[axis] + 0.02f * vehicle.gyro[axis];
  }
}

static void record(const uint8_t *frame, size_t size) {
  size_t slot = vehicle.received++ % COUNT(vehicle.log);
  vehicle.log[slot].time = vehicle.last_contact = now_ns();
  memcpy(vehicle.log[slot].attitude, vehicle.attitude, sizeof vehicle.attitude);
  memcpy(vehicle.log[slot].frame, frame, size);
}

static uint8_t execute(const uint8_t *frame, size_t size) {
  if (size < 5 || frame[0] != MAGIC)
    return ACK_BAD_FRAME;
  vehicle.dropped += (uint8_t)(frame[1] - vehicle.next_sequence);
  vehicle.next_sequence = frame[1] + 1;
  if (frame[2] >= COUNT(rules))
    return ACK_UNSUPPORTED;
  const struct rule *rule = &rules[frame[2]];
  uint16_t parameter = frame[3] | frame[4] << 8;
  if (!(rule->from & IN(vehicle.flight_mode)))
    return ACK_DENIED;
  if (parameter < rule->min || parameter > rule->max)
    return ACK_RANGE;
  if (rule->to != UNCHANGED) {
    vehicle.flight_mode = rule->to;
    vehicle.setpoint = parameter;
  }
  return ACK_ACCEPTED;
}

int main(void) {
  for (int cell = 0; cell < 4096; cell++)
    vehicle.terrain[cell / 64][cell % 64] = 200 + cell * 37 % 91;
  for (int listener = open_listener();;) {
    int radio = next_client(listener);
    vehicle.flight_mode = BOOT;
    for (uint8_t frame[sizeof vehicle.log->frame];;) {
      TRUTH("%s", NAME(vehicle.flight_mode, "boot", "standby", "armed", "loiter", "guided", "returning",
                       "terminated"));
      size_t size = receive(radio, frame, sizeof frame);
      if (!size)
        break;
      update_estimator();
      record(frame, size);
      uint8_t result = execute(frame, size);
      uint8_t ack[] = {result, vehicle.next_sequence, (int8_t)(vehicle.attitude[0] * 90)};
      transmit(radio, ack, sizeof ack);
    }
    close(radio);
  }
}
