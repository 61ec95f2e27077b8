// Linked into the coverage build. A server that sleeps would pass for idle, and miss the rest of its input.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

// A thread that does nothing but sleep in a loop has to become idle in the end.
enum { MOST_SKIPPED = 64 };

static int skip(void) {
  static __thread int skipped;
  if (skipped == MOST_SKIPPED)
    return 0;
  skipped++;
  sched_yield();
  return 1;
}

__attribute__((weak)) unsigned sleep(unsigned seconds) { return skip() ? 0 : NEXT(sleep)(seconds); }

__attribute__((weak)) int usleep(useconds_t microseconds) { return skip() ? 0 : NEXT(usleep)(microseconds); }

__attribute__((weak)) int nanosleep(const struct timespec *time, struct timespec *left) {
  return skip() ? 0 : NEXT(nanosleep)(time, left);
}

__attribute__((weak)) int select(int count, fd_set *in, fd_set *out, fd_set *errors, struct timeval *limit) {
  return count == 0 && limit && skip() ? 0 : NEXT(select)(count, in, out, errors, limit);
}
