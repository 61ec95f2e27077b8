// Globals; text. No noise, and one reply to everything.
#include "suite.h"

static const long sequence[] = {7000, 8000, 9000};

// How much of the sequence has been knocked. After all of it, the door is open.
static unsigned progress;
// While this is set, knocks are ignored and the door stays as it is.
static bool held;

static void knock(long port) {
  if (progress == COUNT(sequence))
    return;
  if (port == sequence[progress])
    progress++;
  else
    progress = 0;
}

static void handle(char *line) {
  const char *argument = split_word(line);
  if (is(line, "hold"))
    held = true;
  else if (is(line, "release"))
    held = false;
  else if (is(line, "knock") && !held)
    knock(strtol(argument, NULL, 10));
  else if (is(line, "close") && !held)
    progress = 0;
}

static void serve(int fd) {
  progress = 0;
  held = false;
  for (char line[128];;) {
    TRUTH("%s%s", NAME(progress, "closed", "one knock", "two knocks", "open"), held ? ", held" : "");
    if (!receive_line(fd, line, sizeof line))
      break;
    handle(line);
    say(fd, "ok\n");
  }
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
