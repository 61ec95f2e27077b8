// Leak checks, by the server's own LeakSanitizer.
#include "private.h"

int __lsan_do_recoverable_leak_check(void) __attribute__((weak));
void __lsan_ignore_object(const void *block) __attribute__((weak));

// A program that is run for one client counts as starting until it first sends or receives. said_before is
// what had been exchanged with the client before it ran.
static bool for_one_client;
static uint64_t said_before;

bool swk_leaks_checked;

static uint64_t said(void) { return LOAD(swk->live.sent) + LOAD(swk->live.received); }

void swk_leaks_start(void) {
  swk->map.finds_leaks = __lsan_do_recoverable_leak_check != NULL;
  for_one_client = swk->settings.inetd || swk->live.talking;
  said_before = said();
}

// What leaks once, while the server starts, would be reported for every input.
void swk_leaks_excuse(const void *block) {
  bool starting = !swk->live.talking || (for_one_client && said() == said_before);
  if (starting && __lsan_ignore_object)
    __lsan_ignore_object(block);
}

// After a chroot the sanitizer cannot list the threads, and would abort.
void swk_leaks_check(void) {
  if (!swk->live.leaks || !__lsan_do_recoverable_leak_check || swk_thread.inside ||
      faccessat(AT_FDCWD, "/proc/self/task", R_OK, 0))
    return;
  FETCH_ADD(swk->live.checking, 1);
  swk_leaks_checked = true;
  swk_thread.inside = true;
  int own_errors = dup(STDERR_FILENO);
  swk_expect_report();
  if (__lsan_do_recoverable_leak_check()) {
    STORE(swk->crash.leaked, 1);
    swk_crash(SIGABRT);
  }
  // exit has yet to flush the server's streams.
  dup2(own_errors, STDERR_FILENO);
  REAL(close)(own_errors);
  swk_thread.inside = false;
  FETCH_ADD(swk->live.checking, -1);
}

// On its own, LeakSanitizer intercepts little but malloc, and its quick unwinder stops in libc's strdup.
INTERPOSE const char *__lsan_default_options(void) {
  extern void __asan_init(void) __attribute__((weak));
  return __asan_init ? "" : "fast_unwind_on_malloc=0";
}
