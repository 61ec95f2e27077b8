// Globals; text. A word of bit flags, with no noise.
#include "suite.h"

enum { VERBOSE = 1 << 0, SIM_READY = 1 << 1, CARRIER = 1 << 2, DATA_MODE = 1 << 3 };
enum result { OK, CONNECT, NO_CARRIER = 3, ERROR, SILENCE };

static unsigned flags;

static enum result dial(const char *number) {
  if (!(flags & SIM_READY) || flags & CARRIER)
    return ERROR;
  if (!*number || number[strspn(number, "0123456789*#")])
    return NO_CARRIER;
  flags |= CARRIER | DATA_MODE;
  return CONNECT;
}

static enum result interpret(const char *line) {
  if (flags & DATA_MODE) {
    if (strcmp(line, "+++") != 0)
      return SILENCE;
    flags &= ~DATA_MODE;
    return OK;
  }
  if (strncasecmp(line, "AT", 2) != 0)
    return SILENCE;
  const char *command = line + 2;
  if (*command == 'D' || *command == 'd')
    return dial(command + 1);
  if (is(command, "O")) {
    if (!(flags & CARRIER))
      return NO_CARRIER;
    flags |= DATA_MODE;
    return CONNECT;
  }
  if (is(command, "V0"))
    flags &= ~VERBOSE;
  else if (is(command, "V1"))
    flags |= VERBOSE;
  else if (is(command, "H"))
    flags &= ~CARRIER;
  else if (is(command, "Z"))
    flags = VERBOSE;
  else if (is(command, "+CPIN=1357") && !(flags & SIM_READY))
    flags |= SIM_READY;
  else if (*command)
    return ERROR;
  return OK;
}

static void report(int fd, enum result result) {
  static const char *const words[] = {"OK", "CONNECT", "RING", "NO CARRIER", "ERROR"};
  if (result == SILENCE)
    return;
  if (flags & VERBOSE)
    say(fd, "%s\r\n", words[result]);
  else
    say(fd, "%d\r", result);
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    flags = VERBOSE;
    for (char line[80];;) {
      TRUTH("%s%s",
            flags & DATA_MODE   ? "online"
            : flags & CARRIER   ? "escaped"
            : flags & SIM_READY ? "ready"
                                : "locked",
            flags & VERBOSE ? "" : ", numeric");
      if (!receive_line(fd, line, sizeof line))
        break;
      report(fd, interpret(line));
    }
    close(fd);
  }
}
