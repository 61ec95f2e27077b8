// The server's signals. What it asks of them is written down, and the loop calls its handlers itself: when a
// thread waits, or returns from a system call. Alarms never ring, since an execution is over long before.
#ifdef __x86_64__
#include "private.h"

// By default these do nothing, and those stop the process.
#define IGNORED (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT))
#define STOPPING (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static struct swk_action actions[NSIG];
static struct itimerval timers[3];

void swk_signals_prepare(void) {
  for (int signal = 1; signal < NSIG; signal++)
    RAW(rt_sigaction, signal, 0, P(&actions[signal]), sizeof(uint64_t));
  RAW(getitimer, ITIMER_REAL, P(&timers[ITIMER_REAL]));
}

// Takes the lowest of some signals that are pending.
static int take(struct swk_coroutine *self, uint64_t among) {
  int signal = __builtin_ctzll(among) + 1;
  *(self->pending & SIGNAL_BIT(signal) ? &self->pending : &swk_member()->pending) &= ~SIGNAL_BIT(signal);
  return signal;
}

static siginfo_t info_of(int signal) { return (siginfo_t){.si_signo = signal, .si_code = SI_USER}; }

static void call_handler(struct swk_coroutine *self, int signal, struct swk_action action) {
  static ucontext_t context;
  uint64_t mask = self->mask;
  int guarded = swk_inplace->guarded;
  siginfo_t info = info_of(signal);
  if (action.flags & SA_RESETHAND)
    actions[signal].handler = SIG_DFL;
  self->mask |= action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal));
  swk_inplace->guarded = 1;
  swk_unguard();
  ((void (*)(int, siginfo_t *, void *))action.handler)(signal, &info, &context);
  swk_inplace->guarded = guarded;
  self->mask = mask;
}

bool swk_signals_deliver(bool *restarts) {
  struct swk_coroutine *self = swk_coroutine_now();
  bool handled = false;
  *restarts = true;
  for (uint64_t due; (due = swk_signals_due(self));) {
    int signal = take(self, due);
    struct swk_action action = actions[signal];
    if (action.handler == (void *)SIG_DFL && !(SIGNAL_BIT(signal) & IGNORED)) {
      if (swk_common->member_count == 1 || (SIGNAL_BIT(signal) & STOPPING))
        swk_abandon("is stopped or killed by a signal");
      swk_member_end(signal);
    }
    if (action.handler == (void *)SIG_DFL || action.handler == (void *)SIG_IGN)
      continue;
    handled = true;
    *restarts &= (action.flags & SA_RESTART) != 0;
    call_handler(self, signal, action);
  }
  return handled;
}

// A signal that every thread blocks may be meant for a signalfd, which gets it from the kernel.
void swk_signal_send(uint32_t process, int signal) {
  swk_common->members[process].pending |= SIGNAL_BIT(signal);
  EACH_COROUTINE(t)
  if (t->process == process && t->state != COROUTINE_FREE && !(t->mask & SIGNAL_BIT(signal)))
    return;
  if (signal == SIGKILL)
    swk_abandon("kills a process that has blocked all signals");
  RAW(kill, swk->family.members[process].pid, signal);
  swk_common->disturbed = true;
  swk_stir();
}

// Stands in for kill, and for tgkill if tid is not 0.
static long send_to(pid_t pid, pid_t tid, int signal) {
  if (swk_is_fatal(signal))
    swk_loop_crash(signal);
  // Those from 32 on are glibc's own, or would have to be queued.
  for (uint32_t i = 0; i < swk_common->member_count && (unsigned)signal < 32; i++) {
    const struct swk_process *process = &swk->family.members[i];
    if (process->pid != pid)
      continue;
    if (process->state == SWK_PROCESS_REAPED)
      return -ESRCH;
    if (signal && !tid && process->state == SWK_PROCESS_LIVING)
      swk_signal_send(i, signal);
    EACH_COROUTINE(t)
    if (signal && t->process == i && (pid_t)t->tid == tid)
      t->pending |= SIGNAL_BIT(signal);
    return 0;
  }
  // Signal 0 only asks whether the process exists.
  if (!signal)
    return RAW(kill, pid, 0);
  swk_abandon("sends a signal");
}

// Stands in for sigsuspend and pause.
static long suspend(uint64_t mask) {
  struct swk_coroutine *self = swk_coroutine_now();
  uint64_t before = self->mask;
  self->mask = mask & ~SIGNAL_BIT(SIGKILL);
  while (!swk_signals_deliver(&(bool){0}))
    swk_coroutine_pause(COROUTINE_PAUSED);
  self->mask = before;
  return -EINTR;
}

// Stands in for sigtimedwait. No time passes, so only a limit of 0 is ever reached.
static long await(uint64_t wanted, siginfo_t *info, const struct timespec *limit) {
  struct swk_coroutine *self = swk_coroutine_now();
  uint64_t before = self->mask;
  for (;;) {
    uint64_t pending = (self->pending | swk_member()->pending) & wanted;
    if (pending) {
      int signal = take(self, pending);
      if (info)
        *info = info_of(signal);
      return signal;
    }
    if (swk_signals_deliver(&(bool){0}))
      return -EINTR;
    if (limit && !limit->tv_sec && !limit->tv_nsec)
      return -EAGAIN;
    self->mask &= ~wanted;
    swk_coroutine_pause(COROUTINE_PAUSED);
    self->mask = before;
  }
}

static long change_mask(int how, const uint64_t *set, uint64_t *old) {
  uint64_t *mask = &swk_coroutine_now()->mask, before = *mask;
  if (set)
    *mask = how == SIG_BLOCK ? before | *set : how == SIG_UNBLOCK ? before & ~*set : *set;
  *mask &= ~SIGNAL_BIT(SIGKILL);
  if (old)
    *old = before;
  return 0;
}

// Sets a value and returns the one before, as sigaction and its kin do. Either pointer may be null.
#define REPLACE(own, wanted, old)                                                                            \
  ({                                                                                                         \
    __typeof__(own) before_ = own;                                                                           \
    if (wanted)                                                                                              \
      own = *(const __typeof__(own) *)(wanted);                                                              \
    if (old)                                                                                                 \
      *(__typeof__(own) *)(old) = before_;                                                                   \
    0;                                                                                                       \
  })

long swk_signals_call(long number, const long a[6]) {
  unsigned which = a[0];
  switch (number) {
  case SYS_rt_sigprocmask:
    return change_mask(a[0], (void *)a[1], (void *)a[2]);
  case SYS_rt_sigaction:
    if (!which || which >= NSIG || (a[1] && (which == SIGKILL || which == SIGSTOP)))
      return -EINVAL;
    return REPLACE(actions[which], a[1], a[2]);
  case SYS_rt_sigpending:
    *(uint64_t *)a[0] = swk_coroutine_now()->pending | swk_member()->pending;
    return 0;
  case SYS_sigaltstack:
    return REPLACE(swk_coroutine_now()->wanted_stack, a[0], a[1]);
  case SYS_setitimer:
    return which < COUNT(timers) ? REPLACE(timers[which], a[1], a[2]) : -EINVAL;
  case SYS_getitimer:
    return which < COUNT(timers) ? REPLACE(timers[which], 0, a[1]) : -EINVAL;
  case SYS_alarm: {
    struct timeval left = timers[ITIMER_REAL].it_value;
    timers[ITIMER_REAL] = (struct itimerval){.it_value = {(unsigned)a[0], 0}};
    return left.tv_sec + (left.tv_usec > 0);
  }
  case SYS_rt_sigsuspend:
    return suspend(*(uint64_t *)a[0]);
  case SYS_pause:
    return suspend(swk_coroutine_now()->mask);
  case SYS_rt_sigtimedwait:
    return await(*(uint64_t *)a[0], (siginfo_t *)a[1], (struct timespec *)a[2]);
  case SYS_kill:
    return send_to(a[0], 0, a[1]);
  case SYS_tkill:
    return send_to(swk_pid, a[0], a[1]);
  }
  return send_to(a[0], a[1], a[2]);
}
#endif
