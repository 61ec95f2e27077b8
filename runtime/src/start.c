// The handshake with the executor, before any constructor of the server runs.
#include "runtime.h"

struct swk_shared *swk;

__attribute__((used)) static const volatile char marker[] = SWK_MARKER SWK_VERSION;

static bool under_statewalk(char **environment) {
  for (; *environment; environment++)
    if (!strncmp(*environment, SWK_VARIABLE "=", sizeof SWK_VARIABLE))
      return true;
  return false;
}

static void start(int argc, char **argv, char **environment) {
  (void)argc;
  swk_resolve();
  if (!under_statewalk(environment))
    return;
  struct swk_shared *shared =
      REAL(mmap)(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, SWK_DESCRIPTOR, 0);
  if (shared == MAP_FAILED)
    return;
  for (size_t i = 0; i < sizeof shared->found; i++)
    shared->found[i] = marker[sizeof SWK_MARKER - 1 + i];
  if (memcmp(shared->found, shared->wanted, sizeof shared->found))
    REAL(_exit)(1);
  swk = shared;
  swk_tasks_start();
  swk_modules_start(argv);
  swk_process_start();
  swk_signals_start();
  swk_heap_start();
}

__attribute__((section(".preinit_array"), used)) static void (*const preinit)(int, char **, char **) = start;
