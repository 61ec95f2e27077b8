// The fork server, and what keeps its children alike. It starts as late as it can: when the server first
// needs input, or before a fork that has to be real.
#include "harness.h"

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

WRAPS(fork)
WRAPS(mmap)
WRAPS(clock_gettime)

extern void __afl_manual_init(void) __attribute__((weak));

bool executing;
static bool in_session;

__attribute__((constructor)) static void prepare(void) {
  setenv("__AFL_DEFER_FORKSRV", "1", 1);
  unsetenv("LD_PRELOAD");
  // What stdio writes goes past libdesock, to a socket that is not connected.
  signal(SIGPIPE, SIG_IGN);
}

const char *setting(const char *name) {
  const char *value = getenv(name);
  if (!value) {
    fprintf(stderr, "harness: %s is not set\n", name);
    _exit(1);
  }
  return value;
}

void begin_execution(void) {
  if (executing)
    return;
  executing = true;
  // A session's timer would go off in the fork server.
  alarm(0);
  if (__afl_manual_init) {
    __afl_manual_init();
  } else {
    // The coverage build forks too, so that it loses what a child of the fork server loses.
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child != 0)
      _exit(waitpid(child, NULL, 0) < 0);
  }
}

void end_execution(void) { _exit(0); }

// The process becomes the child when the server daemonises, starts a worker, or forks for the client.
pid_t fork(void) {
  if (!executing && !in_session) {
    in_session = accepted;
    return 0;
  }
  begin_execution();
  return NEXT(fork)();
}

// Memory that was meant for workers would carry state from one execution to the next.
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  if (!executing && flags & MAP_ANONYMOUS)
    flags = (flags & ~MAP_SHARED) | MAP_PRIVATE;
  return NEXT(mmap)(address, size, protection, flags, fd, offset);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset) {
  return mmap(address, size, protection, flags, fd, offset);
}

// The clocks stand still, or each execution would find the session timed out and the periodic work due.
int clock_gettime(clockid_t clock, struct timespec *now) {
  static struct timespec stopped[2];
  bool real = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  if (!stopped[real].tv_sec)
    NEXT(clock_gettime)(real ? CLOCK_REALTIME : CLOCK_MONOTONIC, &stopped[real]);
  *now = stopped[real];
  return 0;
}

int gettimeofday(struct timeval *now, void *zone) {
  (void)zone;
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(now, &exact);
  return 0;
}

time_t time(time_t *copy) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy)
    *copy = now.tv_sec;
  return now.tv_sec;
}

unsigned sleep(unsigned seconds) { return (void)seconds, 0; }
int usleep(useconds_t microseconds) { return (void)microseconds, 0; }
int nanosleep(const struct timespec *length, struct timespec *left) { return (void)length, (void)left, 0; }
