// Has 32,768 branches, which the message WIDE takes one way and any other the other way.
#include "net.h"

static volatile int wide, sum;

// clang-format off
#define TIMES8(x) x x x x x x x x
#define FUNCTION(name) static void name(void) { TIMES8(TIMES8(TIMES8(if (wide) sum++;))) }
#define EIGHT(DO, name) DO(name##0) DO(name##1) DO(name##2) DO(name##3) DO(name##4) DO(name##5) DO(name##6) DO(name##7)
#define ALL(DO) EIGHT(DO, a) EIGHT(DO, b) EIGHT(DO, c) EIGHT(DO, d) EIGHT(DO, e) EIGHT(DO, f) EIGHT(DO, g) EIGHT(DO, h)
#define CALL(name) name();
// clang-format on

ALL(FUNCTION)

int main(void) {
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line); say(client, "ok\n")) {
    wide = is(line, "WIDE");
    ALL(CALL)
  }
  return 0;
}
