// The handshake with the executor, before any constructor of the server runs.
#include "core/core.h"

struct swk_shared *swk;

__attribute__((used)) static const volatile char marker[] = SWK_MARKER SWK_VERSION;

// The descriptor survives an exec with a clean environment, which a variable would not.
static bool under_statewalk(void) {
  char found[sizeof SWK_MARKER];
  int error = errno;
  swk_handover();
  bool under = pread(SWK_DESCRIPTOR, found, sizeof found, 0) == sizeof found &&
               !memcmp(found, SWK_MARKER, sizeof found);
  errno = error;
  return under;
}

static void start(int argc, char **argv, char **environment) {
  (void)argc;
  swk_resolve();
  if (!under_statewalk())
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
  swk_pid_translate_environment(environment);
  swk_inherited_start();
  swk_signals_start();
  // Libraries would run without the probes, and seem to do nothing.
  if (!dlsym(RTLD_DEFAULT, "__statewalk_attach_2"))
    swk_give_up(SWK_OWN_HIDDEN);
  swk_allocator_start();
  swk_heap_start();
  swk_leaks_start();
  swk_stdio_start();
  swk_unused_stack_start_main(argv);
}

__attribute__((section(".preinit_array"), used)) static void (*const preinit)(int, char **, char **) = start;
