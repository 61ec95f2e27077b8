// An int and a bool in a stack struct of 20 KiB; text. Rings of samples and requests, counters and a clock.
#include "suite.h"

enum { STOPPED, ARMED, RUNNING, CAPTURED };

struct instrument {
  int fd;
  uint32_t dither;
  int16_t samples[8192];
  size_t head;
  int acquisition;
  uint64_t triggered_at;
  unsigned triggers, errors;
  char history[64][64];
  unsigned commands;
  // Until the front panel is locked out, a client may only ask.
  bool remote;
};

// The probe is connected to nothing, so a sweep is the converter's noise.
static void sweep(struct instrument *s) {
  for (int i = 0; i < 128; i++) {
    s->dither = s->dither * 1664525 + 1013904223;
    s->samples[s->head++ % COUNT(s->samples)] = (int)(s->dither >> 26) - 32;
  }
  s->triggered_at = now_ns();
  s->triggers++;
}

static bool set(struct instrument *s, const char *header) {
  if (is(header, "SYST:REM") || is(header, "SYST:LOC")) {
    s->remote = is(header, "SYST:REM");
  } else if (!s->remote) {
    return false;
  } else if (is(header, "RUN")) {
    s->acquisition = RUNNING;
  } else if (is(header, "SINGLE")) {
    s->acquisition = ARMED;
  } else if (is(header, "*TRG") && s->acquisition == ARMED) {
    sweep(s);
    s->acquisition = CAPTURED;
  } else if (is(header, "STOP") && s->acquisition == RUNNING) {
    sweep(s);
    s->acquisition = CAPTURED;
  } else if (is(header, "*RST")) {
    s->acquisition = STOPPED;
  } else {
    return false;
  }
  return true;
}

static void handle(struct instrument *s, const char *line) {
  copy_text(s->history[s->commands++ % COUNT(s->history)], sizeof *s->history, line);
  if (s->acquisition == RUNNING)
    sweep(s);
  if (is(line, "*IDN?")) {
    say(s->fd, "IDN bench scope 1.2\n");
  } else if (is(line, "MEAS?") && s->acquisition >= RUNNING) {
    say(s->fd, "VOLT %d\n", s->samples[(s->head - 1) % COUNT(s->samples)]);
  } else if (set(s, line)) {
    say(s->fd, "OK\n");
  } else {
    s->errors++;
    say(s->fd, "ERR -200 execution error\n");
  }
}

static void serve(int fd) {
  struct instrument s = {.fd = fd, .dither = nonce()};
  for (char line[64];;) {
    TRUTH("%s, %s", NAME(s.acquisition, "stopped", "armed", "running", "captured"),
          s.remote ? "remote" : "local");
    if (!receive_line(fd, line, sizeof line))
      break;
    handle(&s, line);
  }
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
