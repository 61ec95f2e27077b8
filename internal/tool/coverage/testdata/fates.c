// The test sends "crash", "hang" and "load", each by itself.
#include <dlfcn.h>
#include <stdlib.h>

static volatile int sink;

static void note(void) { sink = 1; }

static void never(void) { sink = 2; }

static void crash(void) {
  note(); // ran
  if (sink)
    abort(); // ran
}

static void hang(void) {
  while (sink != 7)
    sink = 3; // ran
}

int handle(const char *message) {
  if (message[0] == 'c') {
    note();   // ran
    sink = 4; // ran
    crash();  // ran
    sink = 5; // missed
    never();  // missed
  }
  if (message[0] == 'h') {
    hang();   // ran
    sink = 6; // missed
  }
  if (message[0] == 'l')
    ((int (*)(const char *))dlsym(dlopen("./plugin.so", RTLD_NOW), "handle"))("a"); // ran
  return 0;
}
