// An infusion pump; binary, with one reply to everything. One byte of a large, noisy global struct.
#include "suite.h"

enum mode { STANDBY, LOADED, PRIMED, PROGRAMMED, INFUSING, PAUSED, OCCLUDED };
enum event { LOAD = 0x10, PRIME, SET_RATE, START, STOP, PRESSURE, SILENCE, UNLOAD };

#define FROM(mode) (1u << (mode))
#define ACK 0x06

// An event with a range carries one byte, and counts only if that byte is within the range.
static const struct rule {
  uint8_t event, from, to, low, high;
} rules[] = {
    {LOAD, FROM(STANDBY), LOADED, 0, 0},
    {PRIME, FROM(LOADED), PRIMED, 0, 0},
    {SET_RATE, FROM(PRIMED) | FROM(PROGRAMMED) | FROM(PAUSED), PROGRAMMED, 1, 120},
    {START, FROM(PROGRAMMED) | FROM(PAUSED), INFUSING, 0, 0},
    {STOP, FROM(INFUSING), PAUSED, 0, 0},
    {STOP, FROM(PAUSED), PRIMED, 0, 0},
    {PRESSURE, FROM(INFUSING), OCCLUDED, 200, 255},
    {SILENCE, FROM(OCCLUDED), PAUSED, 0, 0},
    {UNLOAD, FROM(LOADED) | FROM(PRIMED) | FROM(PROGRAMMED) | FROM(PAUSED), STANDBY, 0, 0},
};

static struct {
  uint64_t booted_at, watchdog_fed_at;
  uint16_t adc[512];
  uint32_t frames, ignored;
  uint8_t battery_percent, mode, backlight;
  struct {
    uint64_t at;
    uint8_t frame[8];
  } history[128];
  uint8_t rx[32];
} device;

static void housekeeping(size_t size) {
  size_t slot = device.frames++ % COUNT(device.history);
  device.history[slot].at = device.watchdog_fed_at = now_ns();
  memcpy(device.history[slot].frame, device.rx, size < 8 ? size : 8);
  for (unsigned i = 0; i < 4; i++)
    device.adc[(device.frames * 4 + i) % COUNT(device.adc)] = 2040 + nonce() % 16;
  device.battery_percent = 100 - device.frames / 8 % 100;
}

static void step(size_t size) {
  for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
    if (rule->event != device.rx[0] || !(rule->from & FROM(device.mode)))
      continue;
    if (rule->high && (size != 2 || device.rx[1] < rule->low || device.rx[1] > rule->high))
      continue;
    device.mode = rule->to;
    return;
  }
  device.ignored++;
}

int main(void) {
  int listener = open_listener();
  device.booted_at = now_ns();
  device.backlight = 70;
  for (;;) {
    int link = next_client(listener);
    device.mode = STANDBY;
    for (;;) {
      TRUTH("%s",
            NAME(device.mode, "standby", "loaded", "primed", "programmed", "infusing", "paused", "occluded"));
      size_t size = receive(link, device.rx, sizeof device.rx);
      if (size == 0)
        break;
      housekeeping(size);
      step(size);
      transmit(link, &(uint8_t){ACK}, 1);
    }
    close(link);
  }
}
