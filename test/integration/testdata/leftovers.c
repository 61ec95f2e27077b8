// Reads memory that it has not initialised, in the way that each message names. With the argument "thread" or
// "coroutine", one of those serves the client.
#include "net.h"

#include <alloca.h>
#include <pthread.h>
#include <stdint.h>
#include <ucontext.h>

#define APART static __attribute__((noinline))
// Keeps the compiler from knowing what the memory holds.
#define USE(memory) __asm__ volatile("" : : "r"(memory) : "memory")

enum { SLOTS = 100, HUGE = 16 << 20 };

static char **early, **kept;
static volatile size_t slots = SLOTS;
static int client;

// It is a macro, so that each use is a bug of its own.
#define FOLLOW(place)                                                                                        \
  do {                                                                                                       \
    char **slot = (place);                                                                                   \
    USE(slot);                                                                                               \
    if (*slot)                                                                                               \
      **slot = 1;                                                                                            \
  } while (0)

APART void scalar(void) {
  char *name, *other = NULL;
  USE(&other);
  FOLLOW(&name);
}

APART void array(void) {
  char *names[8000];
  FOLLOW(names);
}

APART void vla(void) {
  char *names[slots];
  FOLLOW(names + SLOTS / 2);
}

APART void stacked(void) { FOLLOW((char **)alloca(slots * sizeof(char *)) + SLOTS / 2); }

APART void huge(void) {
  char **names = malloc(HUGE);
  FOLLOW(names + 1000);
  free(names);
}

APART void scribble(int byte) {
  char text[2000];
  memset(text, byte, sizeof text);
  USE(text);
}

APART void sends_all(void) {
  char reply[500];
  strcpy(reply, "ok\n");
  USE(reply);
  if (write(client, reply, sizeof reply) < 0)
    exit(1);
}

// Only a number above 0 does harm here, which the garbage is not.
APART void counted(void) {
  int counts[SLOTS];
  USE(counts);
  if (counts[SLOTS / 2] > 0)
    abort();
}

APART void act(const char *line) {
  static const struct {
    const char *name;
    void (*run)(void);
  } verbs[] = {{"SCALAR", scalar},  {"ARRAY", array}, {"VLA", vla},
               {"ALLOCA", stacked}, {"HUGE", huge},   {"ALL", sends_all}};
  for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
    if (is(line, verbs[i].name))
      verbs[i].run();
  if (is(line, "SCRIBBLE"))
    scribble('A');
  if (is(line, "COUNT")) {
    scribble('A');
    counted();
  }
  // What a plain build has there is harmless.
  if (is(line, "LUCKY")) {
    scribble(0);
    scalar();
  }
  if (is(line, "EARLY"))
    FOLLOW(early + SLOTS / 2);
  if (is(line, "KEEP"))
    kept = malloc(SLOTS * sizeof *kept);
}

// No new edge leads to this use of the block: the length of the line picks the slot.
APART void peek(const char *line) {
  static char *none;
  uintptr_t harmful = -(uintptr_t)(kept && strlen(line) > 20);
  FOLLOW((char **)((harmful & (uintptr_t)kept) | (~harmful & (uintptr_t)&none)));
}

static void *serve(void *unused) {
  say(client, "hello\n");
  for (char line[LINE]; read_line(client, line); say(client, "ok\n")) {
    act(line);
    peek(line);
  }
  return unused;
}

APART void serve_in(char *stack, size_t size) {
  volatile char below[64] = "intact";
  ucontext_t own, other;
  getcontext(&other);
  other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
  other.uc_link = &own;
  makecontext(&other, (void (*)(void))serve, 0);
  swapcontext(&own, &other);
  if (below[0] != 'i')
    abort();
}

int main(int argc, char **argv) {
  // The second block takes the place of the first.
  char *settings = memset(malloc(SLOTS * sizeof *early), 'A', SLOTS * sizeof *early);
  USE(settings);
  free(settings);
  early = malloc(SLOTS * sizeof *early);
  client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  pthread_t thread;
  char stack[32 << 10];
  if (is(argv[argc - 1], "coroutine"))
    serve_in(stack, sizeof stack);
  else if (!is(argv[argc - 1], "thread"))
    serve(NULL);
  else if (!pthread_create(&thread, NULL, serve, NULL))
    pthread_join(thread, NULL);
  return 0;
}
