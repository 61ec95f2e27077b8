// In a loop, only the loop's own handlers are real. What the server asks of signals and alarms is written
// down and never acted on: an execution is over long before an alarm, and one that sends a signal is
// abandoned.
#ifdef __x86_64__
#include "private.h"

// The system's headers may lack PR_SET_SYSCALL_USER_DISPATCH, SYS_USER_DISPATCH and SA_RESTORER.
#define DISPATCH 59
#define BY_DISPATCH 2
#define HAS_RESTORER 0x04000000
#define WRITE_FAULT 2
#define BIT(signal) (1ULL << ((signal)-1))

static struct action {
  void *handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
} actions[NSIG];
static struct itimerval timers[3];

// Unwinders know a signal's frame by these very bytes.
void swk_return(void);
__asm__(".text\nnop\n.hidden swk_return\n.globl swk_return\nswk_return:\nmovq $15, %rax\nsyscall\nnop\n");

void swk_traps_prepare(void) {
  RAW(rt_sigprocmask, SIG_SETMASK, P(&(uint64_t){UINT64_MAX}), P(&swk_inplace->first_mask), sizeof(uint64_t));
  for (int signal = 1; signal < NSIG; signal++)
    RAW(rt_sigaction, signal, 0, P(&actions[signal]), sizeof(uint64_t));
  RAW(getitimer, ITIMER_REAL, P(&timers[ITIMER_REAL]));
}

// A system call from outside the runtime's code comes here as SIGSYS.
static void on_call(int signal, siginfo_t *info, ucontext_t *context) {
  if (info->si_code != BY_DISPATCH)
    swk_loop_crash(signal);
  greg_t *r = context->uc_mcontext.gregs;
  swk_coroutine_trapped(true);
  swk_inplace->caller_stack = r[REG_RSP];
  r[REG_RAX] =
      swk_dispatch(info->si_syscall,
                   (const long[6]){r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}, r);
  swk_coroutine_trapped(false);
}

// Any fault but the first write to a protected page is a crash.
static void on_fault(int signal, siginfo_t *info, ucontext_t *context) {
  swk_inplace->guarded++;
  if (signal != SIGSEGV || info->si_code != SEGV_ACCERR ||
      !(context->uc_mcontext.gregs[REG_ERR] & WRITE_FAULT) || !swk_page_fault((uintptr_t)info->si_addr)) {
    context->uc_mcontext.gregs[REG_RIP] = swk_probes_origin(context->uc_mcontext.gregs[REG_RIP]);
    swk_loop_crash(signal);
  }
  swk_inplace->guarded--;
}

// The agent has found that the turn takes too long.
static void on_order(void) {
  swk_inplace->late = true;
  if (!swk_inplace->guarded)
    swk_execution_end(SWK_VERDICT_LATE);
}

void swk_traps_install(void) {
  uint64_t blocked = UINT64_MAX;
  for (int signal = 1; signal < NSIG; signal++) {
    if (!swk_is_fatal(signal) && signal != SWK_ORDER_SIGNAL)
      continue;
    struct action action = {signal == SIGSYS       ? (void *)on_call
                            : swk_is_fatal(signal) ? (void *)on_fault
                                                   : (void *)on_order,
                            SA_SIGINFO | SA_ONSTACK | SA_NODEFER | HAS_RESTORER, swk_return, 0};
    RAW(rt_sigaction, signal, P(&action), 0, sizeof(uint64_t));
    blocked &= ~BIT(signal);
  }
  // The thread's own signal stack is about to be protected.
  RAW(sigaltstack, P(&(stack_t){.ss_flags = SS_DISABLE}));
  RAW(rt_sigprocmask, SIG_SETMASK, P(&blocked), 0, sizeof blocked);
  if (RAW(prctl, DISPATCH, 1, P(swk_text_start), P(swk_text_end) - P(swk_text_start)))
    swk_spoil("runs on a kernel without Syscall User Dispatch, which came with Linux 5.11");
}

bool swk_signal_ignored(int signal) { return actions[signal].handler == (void *)SIG_IGN; }

static long change_mask(int how, const uint64_t *set, uint64_t *old) {
  uint64_t *mask = &swk_coroutine_now()->mask, before = *mask;
  if (set)
    *mask = how == SIG_BLOCK ? before | *set : how == SIG_UNBLOCK ? before & ~*set : *set;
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
    return *(uint64_t *)a[0] = 0;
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
  case SYS_kill:
    // Signal 0 only asks whether the process exists.
    if (!(int)a[1])
      return swk_raw(number, a);
    break;
  case SYS_tgkill:
    // This is how abort and raise end.
    if (swk_is_fatal(a[2]))
      swk_loop_crash(a[2]);
  }
  swk_abandon("sends a signal");
}
#endif
