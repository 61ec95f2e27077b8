// The system calls that servers and libraries make through syscall(2) for want of a libc function.
#include "runtime.h"

#include <linux/futex.h>

// libstdc++ passes a futex an absolute time, which is on the server's clock.
static long futex(long a[6]) {
  int operation = a[1] & FUTEX_CMD_MASK;
  bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
  bool absolute = operation == FUTEX_WAIT_BITSET && swk_valid_time((struct timespec *)a[3]);
  clockid_t clock = a[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  struct timespec real = {0, 0};
  if (absolute)
    real = swk_real_deadline(clock, (struct timespec *)a[3]);
  if (waits)
    swk_park(0, FOREVER);
  long result = REAL(syscall)(SYS_futex, a[0], a[1], a[2], absolute ? (long)&real : a[3], a[4], a[5]);
  if (waits)
    swk_unpark();
  if (absolute && result && errno == ETIMEDOUT)
    swk_clock_pass(clock, (struct timespec *)a[3]);
  return result;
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
    return swk_own_pid();
  case SYS_gettid:
    return swk_own_tid();
  case SYS_futex:
    return futex(a);
  case SYS_tgkill:
    a[1] = swk_to_real(a[1]);
    __attribute__((fallthrough));
  case SYS_kill:
  case SYS_tkill:
    a[0] = swk_to_real(a[0]);
    break;
  case SYS_getrandom:
    if (!swk_has(SWK_FEATURE_RANDOM))
      break;
    swk_random_fill((void *)a[0], a[1]);
    return a[1];
  case SYS_capset:
    return capset((void *)a[0], (void *)a[1]);
  }
  return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
