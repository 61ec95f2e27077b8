// Globals; text. A byte of bit flags, with no noise.
#include "suite.h"

// A bench power supply that speaks SCPI.
enum { REMOTE = 1, OUTPUT = 2, TRIPPED = 4 };

static uint8_t status;

static const char *control(const char *header, const char *argument) {
  if (is(header, "OUTP:PROT:CLE")) {
    status &= ~TRIPPED;
  } else if (is(header, "*RST")) {
    status = REMOTE;
  } else if (is(header, "OUTP") && is(argument, "OFF")) {
    status &= ~OUTPUT;
  } else if (is(header, "OUTP") && is(argument, "ON")) {
    if (status & TRIPPED)
      return "-221 protection has tripped";
    status |= OUTPUT;
  } else if (is(header, "OUTP:PROT:TEST")) {
    if (!(status & OUTPUT))
      return "-222 the output is off";
    status = (status & ~OUTPUT) | TRIPPED;
  } else {
    return "-113 undefined header";
  }
  return "+0 no error";
}

static const char *execute(const char *header, const char *argument) {
  if (is(header, "*IDN?"))
    return "BENCH PS305 1.2";
  if (is(header, "MEAS:VOLT?"))
    return status & OUTPUT ? "5.000" : "0.000";
  if (is(header, "SYST:REM"))
    status |= REMOTE;
  else if (is(header, "SYST:LOC"))
    status &= ~REMOTE;
  else
    return status & REMOTE ? control(header, argument) : "-201 invalid while in local";
  return "+0 no error";
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    status = 0;
    for (char line[96];;) {
      TRUTH("%s, %s", status & REMOTE ? "remote" : "local", NAME(status >> 1, "off", "on", "tripped"));
      if (!receive_line(fd, line, sizeof line))
        break;
      char *argument = split_word(line);
      say(fd, "%s\n", execute(line, argument));
    }
    close(fd);
  }
}
