// Sorts the system calls of a trial by what it takes to undo them.
#ifdef __x86_64__
#include "private.h"

#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif

// A call that changes nothing but up to two of the caller's buffers. Arguments count from 1, and a size below
// 0 is that of an argument.
static const struct query {
  bool known;
  struct {
    int8_t argument;
    int16_t size;
  } out[2];
} queries[] = {
#define ASKS(name, ...) [SYS_##name] = {true, {__VA_ARGS__}}
#define STAT sizeof(struct stat)
    // clang-format off
    ASKS(stat, {2, STAT}), ASKS(lstat, {2, STAT}), ASKS(fstat, {2, STAT}), ASKS(newfstatat, {3, STAT}),
    ASKS(statx, {5, 256}), ASKS(statfs, {2, 120}), ASKS(fstatfs, {2, 120}), ASKS(access, {0, 0}),
    ASKS(faccessat, {0, 0}), ASKS(faccessat2, {0, 0}), ASKS(readlink, {2, -3}), ASKS(readlinkat, {3, -4}),
    ASKS(getcwd, {1, -2}), ASKS(getxattr, {3, -4}), ASKS(lgetxattr, {3, -4}), ASKS(fgetxattr, {3, -4}),
    ASKS(listxattr, {2, -3}), ASKS(llistxattr, {2, -3}), ASKS(flistxattr, {2, -3}),
    ASKS(uname, {1, 390}), ASKS(sysinfo, {1, 112}), ASKS(getrlimit, {2, 16}), ASKS(getrusage, {2, 144}),
    ASKS(times, {1, 32}), ASKS(clock_gettime, {2, 16}), ASKS(clock_getres, {2, 16}), ASKS(time, {1, 8}),
    ASKS(gettimeofday, {1, 16}, {2, 8}), ASKS(timerfd_gettime, {2, 32}), ASKS(getrandom, {1, -2}),
    ASKS(getuid, {0, 0}), ASKS(geteuid, {0, 0}), ASKS(getgid, {0, 0}), ASKS(getegid, {0, 0}),
    ASKS(getpid, {0, 0}), ASKS(getppid, {0, 0}), ASKS(getpgid, {0, 0}), ASKS(getpgrp, {0, 0}),
    ASKS(getsid, {0, 0}), ASKS(getpriority, {0, 0}), ASKS(getcpu, {1, 4}, {2, 4}), ASKS(capget, {1, 8}, {2, 24}),
    ASKS(sched_get_priority_min, {0, 0}), ASKS(sched_get_priority_max, {0, 0}),
    ASKS(getsockname, {2, 128}, {3, 4}), ASKS(getpeername, {2, 128}, {3, 4}),
    // clang-format on
};

static long ask(long number, const long a[6]) {
  for (size_t i = 0; i < COUNT(queries->out) && queries[number].out[i].argument; i++) {
    int size = queries[number].out[i].size;
    swk_pages_open(a[queries[number].out[i].argument - 1], size < 0 ? a[-size - 1] : size);
  }
  return swk_raw(number, a);
}

static long control_process(const long a[6]) {
  // clang-format off
  switch ((int)a[0]) {
  case PR_GET_NAME:
    swk_pages_open(a[1], 16);
    __attribute__((fallthrough));
  case PR_GET_DUMPABLE: case PR_GET_KEEPCAPS: case PR_GET_SECUREBITS: case PR_GET_NO_NEW_PRIVS:
  case PR_CAPBSET_READ:
    return swk_raw(SYS_prctl, a);
  case PR_SET_NAME: case PR_SET_DUMPABLE: case PR_SET_KEEPCAPS: case PR_SET_PDEATHSIG: case PR_SET_NO_NEW_PRIVS:
    return 0;
  }
  // clang-format on
  swk_abandon(NULL);
}

static long on_process(long number, const long a[6]) {
  switch (number) {
  case SYS_exit_group:
    swk_exit_note();
    swk_execution_end(SWK_VERDICT_FINISHED);
  case SYS_prlimit64:
    swk_pages_open(a[3], sizeof(struct rlimit));
    return RAW(prlimit64, 0, a[1], 0, a[3]);
  case SYS_sched_getaffinity:
    swk_pages_open(a[2], a[1]);
    return RAW(sched_getaffinity, 0, a[1], a[2]);
  case SYS_wait4:
  case SYS_waitid:
    if (RAW(waitid, P_ALL, 0, P(swk_looper->scratch), WEXITED | WNOHANG | WNOWAIT) == -ECHILD)
      return -ECHILD;
    break;
  case SYS_prctl:
    return control_process(a);
  }
  swk_abandon(NULL);
}

static long sort(long number, const long a[6], const greg_t *registers) {
  // clang-format off
  switch (number) {
  case SYS_read: case SYS_readv: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
  case SYS_write: case SYS_writev: case SYS_sendto: case SYS_sendmsg: case SYS_sendfile:
    return swk_transfer(number, a);
  case SYS_poll: case SYS_ppoll: case SYS_epoll_pwait: case SYS_epoll_ctl:
    return swk_poll_call(number, a);
  case SYS_close: case SYS_dup: case SYS_dup2: case SYS_dup3: case SYS_fcntl: case SYS_pipe: case SYS_pipe2:
  case SYS_socket: case SYS_socketpair: case SYS_eventfd2: case SYS_timerfd_create: case SYS_memfd_create:
  case SYS_epoll_create: case SYS_epoll_create1:
    return swk_descriptors_call(number, a);
  case SYS_accept: case SYS_accept4: case SYS_bind: case SYS_listen: case SYS_connect: case SYS_shutdown:
  case SYS_getsockopt: case SYS_setsockopt: case SYS_ioctl: case SYS_timerfd_settime:
    return swk_sockets_call(number, a);
  case SYS_brk: case SYS_mmap: case SYS_munmap: case SYS_mremap: case SYS_mprotect: case SYS_madvise:
    return swk_maps_call(number, a);
  case SYS_futex: case SYS_gettid: case SYS_sched_yield: case SYS_clone: case SYS_clone3: case SYS_exit:
  case SYS_fork: case SYS_vfork: case SYS_execve:
    return swk_threads_call(number, a, registers);
  case SYS_rt_sigprocmask: case SYS_rt_sigaction: case SYS_rt_sigpending: case SYS_sigaltstack: case SYS_alarm:
  case SYS_setitimer: case SYS_getitimer: case SYS_kill: case SYS_tkill: case SYS_tgkill:
    return swk_signals_call(number, a);
  case SYS_exit_group: case SYS_prlimit64: case SYS_sched_getaffinity: case SYS_wait4: case SYS_waitid:
  case SYS_prctl:
    return on_process(number, a);
  // Nothing in a trial depends on these.
  case SYS_set_robust_list: case SYS_rseq: case SYS_setrlimit: case SYS_setpriority: case SYS_fadvise64:
  case SYS_fsync: case SYS_fdatasync: case SYS_msync: case SYS_mlock: case SYS_munlock: case SYS_flock:
    return 0;
  }
  // clang-format on
  if ((size_t)number < COUNT(queries) && queries[number].known)
    return ask(number, a);
  return swk_files_call(number, a);
}

void swk_unguard(void) {
  if (swk_looper->late)
    swk_execution_end(SWK_VERDICT_LATE);
  swk_looper->guarded--;
}

long swk_dispatch(long number, const long a[6], const greg_t *registers) {
  struct swk_looper *looper = swk_looper;
  looper->guarded++;
  looper->call = number;
  long result = sort(number, a, registers);
  swk_unguard();
  return result;
}

static long call(long number, const long a[6]) {
  long result = swk_dispatch(number, a, NULL);
  return result < 0 && result > -PAGE ? swk_fail(-result) : result;
}

// Each takes the place of a libc function whose arguments are the system call's.
#define SHORT(name, number)                                                                                  \
  static long short_##name(long a0, long a1, long a2, long a3, long a4, long a5) {                           \
    const long a[6] = {a0, a1, a2, a3, a4, a5};                                                              \
    return call(SYS_##number, a);                                                                            \
  }
// clang-format off
#define UNCHECKED(X) X(poll, poll) X(ppoll, ppoll) X(fcntl, fcntl) X(close, close) \
  X(getsockopt, getsockopt) X(sigprocmask, rt_sigprocmask) X(pthread_sigmask, rt_sigprocmask)
#if __GLIBC_PREREQ(2, 33)
#define STATS(X) X(stat, stat) X(lstat, lstat) X(fstat, fstat)
#else
#define STATS(X)
#endif
#define CHECKED(X) X(read, read) X(readv, readv) X(recvfrom, recvfrom) X(recvmsg, recvmsg) \
  X(open, open) X(open64, open) X(openat, openat) X(openat64, openat) X(access, access) \
  X(write, write) X(writev, writev) X(sendto, sendto) X(sendmsg, sendmsg) \
  X(epoll_pwait, epoll_pwait) X(epoll_ctl, epoll_ctl) X(setsockopt, setsockopt) STATS(X)
// clang-format on
UNCHECKED(SHORT)
CHECKED(SHORT)

// A call that comes as a signal costs ten times what it does from here. A sanitizer must still see those
// that have buffers.
void swk_calls_shorten(void) {
  extern void __asan_init(void) __attribute__((weak));
#define REPLACE(name, number) swk_real.name = (void *)short_##name;
  UNCHECKED(REPLACE)
  if (!__asan_init) {
    CHECKED(REPLACE)
  }
}
#endif
