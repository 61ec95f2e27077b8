// The test sends "a", "c", "f", "x12" and "#". A comment at the end of a line says
// whether it runs then, and how many of its branches are taken.
#include <stdlib.h>
#include <string.h>

static volatile int sink;

static inline int twice(int n) {
  if (n > 1000) // ran 1/2
    sink = 20;  // missed
  return 2 * n;
}

__attribute__((noinline, cold)) static void give_up(void) {
  sink = 21; // missed
  exit(1);   // missed
}

__attribute__((noinline)) static void dense(char c) {
  switch (c) { // ran 4/7
  case 'a':
    sink = 1; // ran
    break;
  case 'b':
    sink += 2; // missed
    break;
  case 'c':
    sink ^= 3; // ran
    break;
  case 'd':
    sink *= 5; // missed
    break;
  case 'e':
    give_up(); // missed
    break;
  case 'f':
    sink |= 6; // ran
    break;
  default:
    sink -= 7; // ran
  }
}

__attribute__((noinline)) static void sparse(int n) {
  switch (n) { // ran 2/4
  case '#':
    sink = 8; // ran
    break;
  case 5000:
    sink += 9; // missed
    break;
  case 900000:
    sink ^= 10; // missed
    break;
  default:
    sink *= 11; // ran
  }
}

__attribute__((noinline)) static int number(const char *text) {
  int n = 0;
  while (*text >= '0') {        // ran
    n = 10 * n + *text++ - '0'; // ran
    if (n > 99)                 // ran 1/2
      goto large;
  }
  return n;
large:
  sink = 12; // missed
  return 99;
}

__attribute__((noinline)) static void computed(int which) {
  static const void *const labels[] = {&&even, &&odd};
  goto *labels[which & 1];
even:
  sink = 13; // ran
  return;
odd:
  sink = 14; // missed
}

void unused(void) {
  sink = 15; // missed
}

int handle(const char *message) {
  dense(message[0]);                // ran
  sparse(message[0]);               // ran
  sink = twice(message[0]);         // ran
  if (message[0] == 'x') {          // ran 2/2
    sink = 1 + number(message + 1); // ran
    computed(message[0]);           // ran
  }
  if (strlen(message) > 20) // ran 1/2
    give_up();              // missed
  return sink;
}
