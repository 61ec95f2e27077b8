// Stack; text. Three names that may be empty, with a descriptor, a clock, counters and a scratch buffer.
#include "suite.h"

struct prompt {
  int fd, tty_fd;
  char tty[32], description[96], error[48];
  time_t shown_at;
  unsigned lines, dialogs;
  char screen[256];
};

static void show(struct prompt *p) {
  int size = snprintf(p->screen, sizeof p->screen, "[%s]\n%s\n%s\nPIN: ", p->tty, p->error, p->description);
  require(write(p->tty_fd, p->screen, size) == size, "drawing");
  p->shown_at = time(NULL);
  p->dialogs++;
  // An error is shown once.
  p->error[0] = '\0';
}

static const char *command(struct prompt *p, const char *verb, const char *argument) {
  if (is(verb, "NOP"))
    return "OK";
  if (is(verb, "RESET")) {
    p->description[0] = p->error[0] = '\0';
    return "OK";
  }
  if (is(verb, "OPTION")) {
    if (strncmp(argument, "ttyname=", 8) != 0)
      return "ERR 174 unknown option";
    copy_text(p->tty, sizeof p->tty, argument + 8);
    return "OK";
  }
  if (is(verb, "SETDESC")) {
    if (!*argument)
      return "ERR 280 a text is needed";
    copy_text(p->description, sizeof p->description, argument);
    return "OK";
  }
  if (!is(verb, "SETERROR") && !is(verb, "GETPIN") && !is(verb, "CONFIRM"))
    return "ERR 275 unknown command";
  if (!p->description[0])
    return "ERR 58 no description";
  if (is(verb, "SETERROR")) {
    copy_text(p->error, sizeof p->error, argument);
    return "OK";
  }
  if (!p->tty[0])
    return "ERR 83 no terminal";
  if (is(verb, "CONFIRM") && p->error[0])
    return "ERR 99 cancelled";
  show(p);
  return is(verb, "GETPIN") ? "D 0000\nOK" : "OK";
}

static void serve(int fd) {
  // Whatever its name, the terminal is /dev/null.
  struct prompt p = {.fd = fd, .tty_fd = open("/dev/null", O_WRONLY)};
  require(p.tty_fd >= 0, "opening the terminal");
  say(fd, "OK pleased to meet you\n");
  for (;;) {
    TRUTH("%s%s",
          p.error[0]         ? "error set"
          : p.description[0] ? "described"
                             : "blank",
          p.tty[0] ? ", terminal" : "");
    char line[200];
    if (!receive_line(fd, line, sizeof line) || is(line, "BYE"))
      break;
    p.lines++;
    char *argument = split_word(line);
    say(p.fd, "%s\n", command(&p, line, argument));
  }
  close(p.tty_fd);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
