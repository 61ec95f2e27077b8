// The server's threads are coroutines: those of a process share one real thread, and switch where they block.
// Those that were there before the loop go on from where they were stopped. glibc sets up a new one as usual,
// with a stack and thread-locals, but for the clone.
#ifdef __x86_64__
#include "private.h"

#include <asm/prctl.h>
#include <linux/futex.h>
#include <sys/auxv.h>

// The server's own handlers may run on it.
#define SIGNAL_STACK (256 << 10)
#define CONTROL_STACK (256 << 10)
// Above the sandbox's real IDs.
#define FIRST_TID 4000000
// The kernel forgets the signal stack while a handler is on it, so the handler may be left by a switch.
#define DISARM (1U << 31)
// In AT_HWCAP2: a process may set its own thread pointer.
#define FSGSBASE 2

static struct threads {
  // now is null in the loop's own code. armed has its signal stack installed.
  struct swk_coroutine *now, *armed;
  // The thread pointer that is in use, and the real thread's own.
  uintptr_t tls, own_tls;
  bool sets_tls;
  // Which of the signal stacks each thread has.
  uint16_t stack_of[THREADS];
  void *control;
  uint32_t vector_modes;
  // The registers that each new thread starts with, laid out as a stack to switch to.
  uintptr_t launches[THREADS][16];
  _Alignas(PAGE) uint8_t signal_stacks[THREADS][SIGNAL_STACK], control_stack[CONTROL_STACK];
} * threads;

// Saves the registers on the current stack and its pointer in *from, and goes on from the stack to.
void swk_switch(void **from, void *to);
void swk_launch(void);
// clang-format off
__asm__(".text\n"
        ".hidden swk_switch\n.globl swk_switch\nswk_switch:\n"
        ".irp r, rbp, rbx, r12, r13, r14, r15\npush %\\r\n.endr\n"
        "mov %rsp, (%rdi)\nmov %rsi, %rsp\n"
        ".irp r, r15, r14, r13, r12, rbx, rbp\npop %\\r\n.endr\nret\n"
        // Goes on from a clone, in the new thread.
        ".hidden swk_launch\n.globl swk_launch\nswk_launch:\n"
        ".irp r, rdi, rsi, rdx, r8, r9, r10, rcx, rsp\npop %\\r\n.endr\nxor %eax, %eax\njmp *%rcx\n");
// clang-format on
#define SWITCHED_REGISTERS 6

static size_t index_of(const struct swk_coroutine *thread) { return thread - swk_common->threads; }
struct swk_coroutine *swk_coroutine_now(void) {
  return threads->now;
}

// Returns what to switch to, for a function to start on a stack that ends at top.
static void *entry(uintptr_t top, void (*function)(void)) {
  uintptr_t *slot = (uintptr_t *)(top / 16 * 16) - 2;
  *slot = (uintptr_t)function;
  return slot - SWITCHED_REGISTERS;
}

// Calls control on the loop's own stack.
_Noreturn void swk_coroutines_enter(void (*control)(void)) {
  threads = swk_loop_pages(sizeof *threads);
  threads->tls = threads->own_tls = pthread_self();
  threads->sets_tls = getauxval(AT_HWCAP2) & FSGSBASE;
  for (size_t i = 0; i < THREADS; i++)
    threads->stack_of[i] = i;
  swk_switch(&threads->control, entry(P(threads->control_stack + CONTROL_STACK), control));
  __builtin_unreachable();
}

static void use_tls(uintptr_t tls) {
  if (threads->tls != tls && threads->sets_tls)
    __asm__ volatile("wrfsbase %0" : : "r"(tls) : "memory");
  else if (threads->tls != tls)
    RAW(arch_prctl, ARCH_SET_FS, tls);
  threads->tls = tls;
}

void swk_coroutines_restore(void) {
  use_tls(threads->own_tls);
  __builtin_ia32_ldmxcsr(threads->vector_modes);
}

// A joining process has no signal stacks. The calls in which its threads block then leave their frames on the
// threads' own stacks, which are put back after each execution.
static stack_t signal_stack(const struct swk_coroutine *thread) {
  return swk_inplace->joining
             ? (stack_t){.ss_flags = SS_DISABLE}
             : (stack_t){threads->signal_stacks[threads->stack_of[index_of(thread)]], DISARM, SIGNAL_STACK};
}

static void resume(struct swk_coroutine *thread) {
  use_tls(thread->tls);
  // A trapped one is on its signal stack, and gets that back as it returns from the handler.
  struct swk_coroutine *owner = thread->trapped ? NULL : thread;
  if (threads->armed && owner) {
    // Neither is on its signal stack, so they can trade these, and the kernel need not know.
    uint16_t *theirs = &threads->stack_of[index_of(threads->armed)],
             *own = &threads->stack_of[index_of(owner)];
    uint16_t installed = *theirs;
    *theirs = *own;
    *own = installed;
  } else if (threads->armed != owner) {
    stack_t stack = owner ? signal_stack(thread) : (stack_t){.ss_flags = SS_DISABLE};
    RAW(sigaltstack, P(&stack));
  }
  threads->armed = owner;
  thread->state = COROUTINE_READY;
  threads->now = thread;
  // A new thread starts in the server's own code.
  swk_inplace->guarded = thread->stack_pointer != threads->launches[index_of(thread)];
  swk_switch(&threads->control, thread->stack_pointer);
  threads->now = NULL;
}

static struct swk_coroutine *vacant(void) {
  EACH_COROUTINE(t)
  if (t->state == COROUTINE_FREE)
    return t;
  return swk_common->thread_count < THREADS ? &swk_common->threads[swk_common->thread_count++] : NULL;
}

// Takes a stopped thread back to the call that it was in, with the loop's real mask and signal stack.
static void go_on(void) {
  struct swk_coroutine *self = threads->now;
  const struct swk_stopped *stopped = swk_stopped[self->task - 1];
  self->mask = *(uint64_t *)&stopped->context->uc_sigmask;
  self->wanted_stack = stopped->context->uc_stack;
  *(uint64_t *)&stopped->context->uc_sigmask = swk_traps_mask();
  stopped->context->uc_stack = signal_stack(self);
  errno = stopped->error;
  swk_inplace->guarded = 0;
  swk_stopped_return(stopped);
}

// Makes coroutines of the stopped threads. Each runs until it blocks again, and each execution starts from
// there.
void swk_coroutines_adopt(void) {
  for (uint32_t i = 0; i < MIN(swk->live.task_count, SWK_MAX_TASKS); i++) {
    const struct swk_stopped *stopped = swk_stopped[i];
    struct swk_coroutine *thread = stopped ? vacant() : NULL;
    if (!stopped)
      continue;
    if (!thread)
      swk_spoil("has more than 256 threads");
    *thread = (struct swk_coroutine){.process = swk_inplace->index,
                                     .task = i + 1,
                                     .tid = stopped->task->tid,
                                     .facts = swk->loop.facts[i],
                                     .clear_tid = stopped->tid_address,
                                     .tls = stopped->tls,
                                     .stack_pointer = entry(P(stopped), go_on)};
    resume(thread);
    if (thread->state == COROUTINE_FREE)
      thread->state = COROUTINE_STUCK;
  }
  if (swk_common->unwinding)
    swk_spoil("crashes when its threads are taken over");
  threads->vector_modes = __builtin_ia32_stmxcsr();
  threads->armed = NULL;
  swk_inplace->joining = false;
}

// Makes the coroutine with which a child goes on from the current one's fork.
struct swk_coroutine *swk_coroutine_copy(uint32_t process) {
  struct swk_coroutine *copy = vacant();
  if (!copy)
    swk_abandon("has more than 256 threads");
  *copy = *threads->now;
  copy->process = process;
  copy->facts = SWK_FACT_NEW;
  copy->pending = 0;
  copy->clear_tid = NULL;
  return copy;
}

// Makes the copy the current coroutine, in the child. Returns once control, which starts afresh, resumes it.
void swk_coroutine_become(struct swk_coroutine *copy, void (*control)(void)) {
  copy->tid = RAW(gettid, 0);
  threads->now = copy;
  threads->control = entry(P(threads->control_stack + CONTROL_STACK), control);
  swk_coroutine_pause(COROUTINE_READY);
}

static bool can_go_on(struct swk_coroutine *t) {
  if (t->state == COROUTINE_FREE || t->state == COROUTINE_STUCK || t->process != swk_inplace->index)
    return false;
  if (t->state == COROUTINE_POLLING && t->events != swk_common->events) {
    t->events = swk_common->events;
    if ((t->found = swk_poll_now(t->fds, t->count, 0)))
      return true;
  }
  return t->state == COROUTINE_READY || swk_signals_due(t);
}

// Runs the threads of this process until all of them wait, or the execution is over.
void swk_coroutines_run(void) {
  for (bool ran = true; ran;) {
    ran = false;
    swk_channels_settle();
    EACH_COROUTINE(t)
    if (!swk_common->over && can_go_on(t)) {
      resume(t);
      ran = true;
    }
  }
}

// Switches to the loop, and returns when the coroutine is resumed. That may be for a signal.
void swk_coroutine_pause(int state) {
  struct swk_coroutine *self = threads->now;
  size_t task = swk_thread.task - swk->tasks;
  self->state = state;
  self->task = task < SWK_MAX_TASKS ? task + 1 : 0;
  self->events = swk_common->events;
  self->found = self->expired = false;
  int guarded = swk_inplace->guarded;
  swk_switch(&self->stack_pointer, threads->control);
  swk_inplace->guarded = guarded;
}

// Leaves the server's code for good, from wherever the current coroutine is.
_Noreturn void swk_coroutines_leave(void) {
  if (!threads->now)
    swk_spoil("has damaged the memory of its runtime");
  // It may be in a handler.
  threads->armed = NULL;
  swk_coroutine_pause(COROUTINE_FREE);
  __builtin_unreachable();
}

// These two go around a system call that came as a signal. A handler of the server's may make another within
// it.
bool swk_coroutine_trap(void) {
  threads->armed = NULL;
  return EXCHANGE(threads->now->trapped, !swk_inplace->joining);
}

// *stack is the signal stack that the kernel installs once the handler returns.
void swk_coroutine_untrap(bool was_trapped, stack_t *stack) {
  struct swk_coroutine *self = threads->now;
  self->trapped = was_trapped;
  threads->armed = was_trapped ? NULL : self;
  if (!was_trapped)
    *stack = signal_stack(self);
}

// Ends a timed wait as if its time had passed.
void swk_coroutine_expire(struct swk_coroutine *thread) {
  swk->tasks[thread->task - 1].order = SWK_ORDER_EXPIRE;
  thread->expired = true;
  thread->state = COROUTINE_READY;
}

// Another process may have a shared futex at another address. A thread that is woken in vain just waits
// again.
long swk_coroutines_wake(const uint32_t *futex, long most, bool shared) {
  long woken = 0;
  EACH_COROUTINE(t) {
    bool same = t->process == swk_inplace->index ? t->futex == futex && woken < most
                                                 : shared && P(t->futex) % PAGE == P(futex) % PAGE;
    if (t->state == COROUTINE_FUTEX && same) {
      t->state = COROUTINE_READY;
      woken += t->process == swk_inplace->index;
    }
  }
  return woken;
}

static long futex(const long a[6]) {
  uint32_t *word = (uint32_t *)a[0];
  struct swk_coroutine *self = threads->now;
  switch (a[1] & FUTEX_CMD_MASK) {
  case FUTEX_WAIT:
  case FUTEX_WAIT_BITSET: {
    if (*word != (uint32_t)a[2])
      return -EAGAIN;
    self->futex = word;
    swk_coroutine_pause(COROUTINE_FUTEX);
    bool expired = self->expired, restarts;
    return expired ? -ETIMEDOUT : swk_signals_deliver(&restarts) && !restarts ? -EINTR : 0;
  }
  case FUTEX_WAKE:
  case FUTEX_WAKE_BITSET:
    return swk_coroutines_wake(word, (int)a[2], !(a[1] & FUTEX_PRIVATE_FLAG));
  }
  swk_abandon(NULL);
}

// Stands in for a clone. r has the registers that the new thread goes on with.
static long start(uint64_t flags, uintptr_t stack, long parent_tid, long child_tid, uintptr_t tls,
                  const greg_t *r) {
  const uint64_t needed = CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_THREAD | CLONE_SETTLS;
  if (!stack && (flags & CSIGNAL) == SIGCHLD &&
      !(flags & ~(CSIGNAL | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CLONE_PARENT_SETTID)) && r)
    return swk_member_fork(flags, parent_tid, child_tid);
  if ((flags & needed) != needed || !r)
    swk_abandon("runs another program");
  struct swk_coroutine *thread = vacant();
  if (!thread)
    swk_abandon("has more than 256 threads");
  const uintptr_t launch[] = {
      r[REG_R15], r[REG_R14], r[REG_R13], r[REG_R12], r[REG_RBX], r[REG_RBP], (uintptr_t)swk_launch,
      r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R8],  r[REG_R9],  r[REG_R10], r[REG_RIP],
      stack};
  *thread = (struct swk_coroutine){.state = COROUTINE_READY,
                                   .process = swk_inplace->index,
                                   .tid = FIRST_TID + index_of(thread),
                                   .facts = SWK_FACT_NEW,
                                   .clear_tid = flags & CLONE_CHILD_CLEARTID ? (uint32_t *)child_tid : NULL,
                                   .mask = threads->now->mask,
                                   .wanted_stack = {.ss_flags = SS_DISABLE},
                                   .tls = tls,
                                   .stack_pointer = threads->launches[index_of(thread)]};
  swk_copy(thread->stack_pointer, launch, sizeof launch);
  if (flags & CLONE_PARENT_SETTID)
    *(uint32_t *)parent_tid = thread->tid;
  return thread->tid;
}

static _Noreturn void end(struct swk_coroutine *self, int status) {
  if (self->clear_tid) {
    *self->clear_tid = 0;
    swk_coroutines_wake(self->clear_tid, 1, false);
  }
  EACH_COROUTINE(t)
  if (t != self && t->process == self->process && t->state != COROUTINE_FREE)
    swk_coroutines_leave();
  swk_member_end(W_EXITCODE(status & 0xff, 0));
}

long swk_coroutines_call(long number, const long a[6], const greg_t *registers) {
  switch (number) {
  case SYS_futex:
    return futex(a);
  case SYS_gettid:
    return threads->now->tid;
  case SYS_sched_yield:
    swk_coroutine_pause(COROUTINE_READY);
    return 0;
  case SYS_clone:
    return start(a[0], a[1], a[2], a[3], a[4], registers);
  case SYS_clone3: {
    const struct {
      uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
    } *c = (const void *)a[0];
    return start(c->flags, c->stack + c->stack_size, c->parent_tid, c->child_tid, c->tls, registers);
  }
  case SYS_exit:
    end(threads->now, a[0]);
  case SYS_fork:
    return start(SIGCHLD, 0, 0, 0, 0, registers);
  }
  swk_abandon("runs another program");
}
#endif
