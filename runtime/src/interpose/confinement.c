// A server that confines itself would forbid the system calls that the runtime makes. Its requests succeed,
// and change nothing.
#include "private.h"

#include <linux/seccomp.h>

// ppoll refuses to watch more descriptors than the process may have open.
#define FEW_DESCRIPTORS 16

// Reports whether a system call would confine the server. A filter that is null only tests for support, and
// gets the kernel's own answer.
bool swk_confines(long number, const long arguments[6]) {
  if (!swk)
    return false;
  unsigned first = arguments[0];
  if (number == SYS_seccomp)
    return first == SECCOMP_SET_MODE_STRICT ? !(unsigned)arguments[1]
                                            : first == SECCOMP_SET_MODE_FILTER && arguments[2];
  if (number == SYS_prctl && first == PR_SET_SECCOMP)
    return (unsigned)arguments[1] == SECCOMP_MODE_STRICT || arguments[2];
  // A process that cannot be dumped hides from /proc, and from a debugger.
  return number == SYS_prctl && first == PR_SET_DUMPABLE && !(unsigned)arguments[1];
}

INTERPOSE int prctl(int option, ...) {
  long a[6] = {option};
  va_list args;
  va_start(args, option);
  for (int i = 1; i <= 4; i++)
    a[i] = va_arg(args, long);
  va_end(args);
  return swk_confines(SYS_prctl, a) ? 0 : REAL(prctl)(option, a[1], a[2], a[3], a[4]);
}

// Reports whether a limit must be ignored. A sanitizer reserves terabytes, and forks to look for leaks.
static bool starves(__rlimit_resource_t resource, const struct rlimit *limit) {
  extern void __lsan_do_leak_check(void) __attribute__((weak));
  if (resource == RLIMIT_AS || resource == RLIMIT_DATA || resource == RLIMIT_NPROC)
    return __lsan_do_leak_check;
  return resource == RLIMIT_NOFILE && limit->rlim_cur < FEW_DESCRIPTORS;
}

// The memory that the runtime shares with the executor must not count against the server's address space. The
// hard limit stays as it is, so that the in-place loop can make room for its own.
static struct rlimit with_shared(rlim_t size, rlim_t most) {
  return (struct rlimit){size < most ? size + MIN(sizeof *swk, most - size) : size, most};
}

INTERPOSE int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit) {
  if (swk && starves(resource, limit))
    return 0;
  struct rlimit now;
  // The sandbox's cap on processes stays, and is no reason for a server to give up.
  if (swk_has(SWK_FEATURE_SANDBOX) && resource == RLIMIT_NPROC && !getrlimit(resource, &now) &&
      limit->rlim_max > now.rlim_max)
    return 0;
  if (!swk || resource != RLIMIT_AS || getrlimit(resource, &now))
    return REAL(setrlimit)(resource, limit);
  now = with_shared(limit->rlim_cur, now.rlim_max);
  return REAL(setrlimit)(resource, &now);
}
SYNONYM(setrlimit64, setrlimit);
