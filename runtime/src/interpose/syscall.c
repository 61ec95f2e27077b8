// The system calls that servers and libraries make through syscall(2) for want of a libc function.
// A library may have built its own getrandom or close_range that way, so passing a call on to the real
// function of that name could go round in a circle.
#include "private.h"

// libstdc++ waits on futexes itself, until times that are on the server's clock.
static long futex(long a[6]) {
  int operation = a[1] & FUTEX_CMD_MASK;
  const struct timespec *limit = (struct timespec *)a[3];
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
    return REAL(syscall)(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]);
  if (!swk_valid_time(limit))
    return PARKED(0, REAL(syscall)(SYS_futex, a[0], a[1], a[2], a[3], a[4], a[5]));
  clockid_t clock = a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  bool relative = operation == FUTEX_WAIT;
  struct timespec deadline = relative ? swk_timespec(swk_clock_now(clock) + swk_nanoseconds(limit)) : *limit;
  struct swk_timed_wait wait;
  swk_timed_begin(&wait, clock, &deadline);
  long result = REAL(syscall)(SYS_futex, a[0], (a[1] & ~FUTEX_CMD_MASK) | FUTEX_WAIT_BITSET, a[2], &wait.real,
                              NULL, relative ? FUTEX_BITSET_MATCH_ANY : a[5]);
  return swk_timed_end(&wait, result && errno == ETIMEDOUT) && result ? swk_fail(ETIMEDOUT) : result;
}

INTERPOSE long syscall(long number, ...) {
  long a[6];
  va_list args;
  va_start(args, number);
  for (size_t i = 0; i < COUNT(a); i++)
    a[i] = va_arg(args, long);
  va_end(args);
  switch (swk ? number : -1) {
  case SYS_getpid:
    return getpid();
  case SYS_gettid:
    return gettid();
  case SYS_futex:
    return futex(a);
  case SYS_clone:
    if (!(a[0] & (CLONE_VM | CLONE_SETTLS)) && !a[1])
      return swk_raw_fork(a[0], a + 1);
    break;
#ifdef SYS_fork
  case SYS_fork:
    return swk_raw_fork(SIGCHLD, (const long[4]){0});
#endif
  case SYS_tgkill:
    a[1] = swk_to_real(a[1]);
    __attribute__((fallthrough));
  case SYS_kill:
  case SYS_tkill:
    a[0] = swk_to_real(a[0]);
    break;
  case SYS_getrandom:
    if (swk_random_answer((void *)a[0], a[1], CALLER))
      return a[1];
    break;
  case SYS_capset:
    if (swk_has(SWK_FEATURE_SANDBOX))
      return swk_set_capabilities((void *)a[1]);
    break;
  case SYS_close:
    if (!swk_may_close(a[0]))
      return swk_fail(EBADF);
    break;
#ifdef SYS_close_range
  case SYS_close_range:
    return swk_close_range(a[0], a[1], a[2]);
#endif
  }
  if (swk_confines(number, a))
    return 0;
  return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
