// Thread-locals; text. A byte of bit flags, with no noise, and one reply to everything.
#include "suite.h"

// The G-code interpreter of a laser cutter.
enum { POWERED = 1, HOMED = 2, BEAM = 4, RELATIVE = 8, HALTED = 16 };

static __thread uint8_t machine;

static void drive(const char *action, const char *words) {
  int port = open("/dev/null", O_WRONLY);
  require(port >= 0, "opening the controller");
  dprintf(port, "%s %s\n", action, words);
  close(port);
}

static void motion(long code, const char *words) {
  if (code == 28 && (machine & (POWERED | BEAM)) == POWERED) {
    drive("home", words);
    machine |= HOMED;
  }
  if (!(machine & HOMED))
    return;
  if (code == 0 || code == 1)
    drive(machine & RELATIVE ? "step" : "seek", words);
  else if (code == 90)
    machine &= ~RELATIVE;
  else if (code == 91)
    machine |= RELATIVE;
}

static void miscellaneous(long code) {
  if (code == 112)
    machine = HALTED;
  else if (code == 80)
    machine |= POWERED;
  else if (code == 81 && !(machine & BEAM))
    machine = 0;
  else if (code == 3 && machine & HOMED)
    machine |= BEAM;
  else if (code == 5)
    machine &= ~BEAM;
}

static void interpret(char *line) {
  const char *words = split_word(line);
  if (machine & HALTED) {
    if (is(line, "M999"))
      machine = 0;
    return;
  }
  if (line[0] != 'G' && line[0] != 'M')
    return;
  char *end;
  long code = strtol(line + 1, &end, 10);
  if (end == line + 1 || *end)
    return;
  if (line[0] == 'G')
    motion(code, words);
  else
    miscellaneous(code);
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (;;) {
    TRUTH("%s%s%s",
          machine & HALTED  ? "halted"
          : machine & HOMED ? "homed"
          : machine         ? "powered"
                            : "off",
          machine & BEAM ? ", beam" : "", machine & RELATIVE ? ", relative" : "");
    char line[96];
    if (!receive_line(fd, line, sizeof line))
      break;
    interpret(line);
    say(fd, "ok\n");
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
