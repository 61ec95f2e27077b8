// The threads that an execution starts are coroutines: they share the loop's one real thread, and switch
// where they block. glibc sets each up as usual, with a stack and thread-locals, but for the clone.
#ifdef __x86_64__
#include "private.h"

#include <asm/prctl.h>
#include <linux/futex.h>

#define SIGNAL_STACK (64 << 10)
#define CONTROL_STACK (256 << 10)
// Above the sandbox's real IDs.
#define FIRST_TID 4000000
// The kernel forgets the signal stack while a handler is on it, so the handler may be left by a switch.
#define DISARM (1U << 31)

static struct threads {
  // first is what all[0] starts as. now is null in the loop's own code. armed has its signal stack installed.
  struct swk_coroutine all[THREADS], first, *now, *armed;
  size_t count;
  uintptr_t tls;
  long tid;
  void *control;
  uint32_t vector_modes;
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

void swk_coroutines_prepare(void) {
  threads = swk_loop_pages(sizeof *threads);
  threads->first = (struct swk_coroutine){.state = COROUTINE_READY,
                                          .task = swk_task(),
                                          .facts = swk->loop.facts,
                                          .mask = swk_inplace->first_mask,
                                          .tls = threads->tls = pthread_self(),
                                          .signal_stack = threads->signal_stacks[0]};
  RAW(sigaltstack, 0, P(&threads->first.wanted_stack));
  threads->tid = RAW(gettid, 0);
  threads->vector_modes = __builtin_ia32_stmxcsr();
}

struct swk_coroutine *swk_coroutine(size_t index) {
  return index < threads->count ? &threads->all[index] : NULL;
}

struct swk_coroutine *swk_coroutine_now(void) {
  return threads->now;
}

// Calls control on the loop's own stack. This returns at the start of each execution, since the thread's
// registers are saved on its stack, which is put back with the rest of memory.
void swk_coroutines_enter(void (*control)(void)) {
  uintptr_t *top = (uintptr_t *)(threads->control_stack + CONTROL_STACK) - 2;
  *top = (uintptr_t)control;
  swk_switch(&threads->first.stack_pointer, top - SWITCHED_REGISTERS);
}

void swk_coroutines_begin(void) {
  threads->all[0] = threads->first;
  threads->count = 1;
  __builtin_ia32_ldmxcsr(threads->vector_modes);
}

static void use_tls(uintptr_t tls) {
  if (threads->tls != tls)
    RAW(arch_prctl, ARCH_SET_FS, threads->tls = tls);
}

void swk_coroutines_restore(void) { use_tls(threads->first.tls); }

static void resume(struct swk_coroutine *thread) {
  use_tls(thread->tls);
  // A trapped one gets its signal stack back as it returns from the handler.
  if (!thread->trapped && threads->armed != thread) {
    RAW(sigaltstack, P(&((stack_t){thread->signal_stack, DISARM, SIGNAL_STACK})));
    threads->armed = thread;
  }
  thread->state = COROUTINE_READY;
  threads->now = thread;
  // A new thread starts in the server's own code.
  swk_inplace->guarded = thread->stack_pointer != thread->launch;
  swk_switch(&threads->control, thread->stack_pointer);
  threads->now = NULL;
}

// Runs the threads until all of them wait. Returns false if the execution is over, or they have all ended.
bool swk_coroutines_run(void) {
  for (;;) {
    bool ran = false, alive = false;
    for (struct swk_coroutine *t = threads->all; t < threads->all + threads->count && !swk_inplace->over;
         t++) {
      if (t->state == COROUTINE_READY ||
          (t->state == COROUTINE_POLLING && t->events != swk_inplace->events)) {
        resume(t);
        ran = true;
      }
      alive |= t->state != COROUTINE_FREE;
    }
    if (!ran || swk_inplace->over)
      return alive && !swk_inplace->over;
  }
}

// Switches to the loop, and returns when the coroutine is resumed.
static void pause_as(int state) {
  struct swk_coroutine *self = threads->now;
  self->state = state;
  self->task = swk_thread.task;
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
  pause_as(COROUTINE_FREE);
  __builtin_unreachable();
}

void swk_coroutine_trapped(bool trapped) {
  threads->now->trapped = trapped;
  threads->armed = trapped ? NULL : threads->now;
}

// Waits until it is worth looking at descriptors again. Returns false if the wait was ended instead.
bool swk_coroutine_poll(void) {
  struct swk_coroutine *self = threads->now;
  self->events = swk_inplace->events;
  self->expired = false;
  pause_as(COROUTINE_POLLING);
  return !self->expired;
}

// Ends a timed wait as if its time had passed.
void swk_coroutine_expire(struct swk_coroutine *thread) {
  thread->task->order = SWK_ORDER_EXPIRE;
  thread->expired = true;
  thread->state = COROUTINE_READY;
}

static long wake(const uint32_t *futex, long most) {
  long woken = 0;
  for (struct swk_coroutine *t = threads->all; t < threads->all + threads->count && woken < most; t++)
    if (t->state == COROUTINE_FUTEX && t->futex == futex) {
      t->state = COROUTINE_READY;
      woken++;
    }
  return woken;
}

static long futex(const long a[6]) {
  uint32_t *word = (uint32_t *)a[0];
  struct swk_coroutine *self = threads->now;
  switch (a[1] & FUTEX_CMD_MASK) {
  case FUTEX_WAIT:
  case FUTEX_WAIT_BITSET:
    if (*word != (uint32_t)a[2])
      return -EAGAIN;
    self->futex = word;
    self->expired = false;
    pause_as(COROUTINE_FUTEX);
    return self->expired ? -ETIMEDOUT : 0;
  case FUTEX_WAKE:
  case FUTEX_WAKE_BITSET: {
    long woken = wake(word, (int)a[2]);
    if (!woken && swk->loop.sleepers)
      swk_abandon("hands work to a thread that was there before");
    return woken;
  }
  }
  swk_abandon(NULL);
}

static long tid_of(const struct swk_coroutine *thread) {
  return thread == threads->all ? threads->tid : FIRST_TID + (thread - threads->all);
}

// Stands in for a clone. r has the registers that the new thread goes on with.
static long start(uint64_t flags, uintptr_t stack, long parent_tid, long child_tid, uintptr_t tls,
                  const greg_t *r) {
  const uint64_t needed = CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_THREAD | CLONE_SETTLS;
  if ((flags & needed) != needed || !r)
    swk_abandon("starts a process");
  struct swk_coroutine *thread = threads->all + 1;
  while (thread < threads->all + threads->count && thread->state != COROUTINE_FREE)
    thread++;
  if (thread == threads->all + THREADS)
    swk_abandon("starts more than 15 threads");
  threads->count += thread == threads->all + threads->count;
  *thread =
      (struct swk_coroutine){.state = COROUTINE_READY,
                             .facts = SWK_FACT_NEW,
                             .clear_tid = flags & CLONE_CHILD_CLEARTID ? (uint32_t *)child_tid : NULL,
                             .mask = threads->now->mask,
                             .wanted_stack = {.ss_flags = SS_DISABLE},
                             .tls = tls,
                             .stack_pointer = thread->launch,
                             .signal_stack = threads->signal_stacks[thread - threads->all],
                             .launch = {r[REG_R15], r[REG_R14], r[REG_R13], r[REG_R12], r[REG_RBX],
                                        r[REG_RBP], (uintptr_t)swk_launch, r[REG_RDI], r[REG_RSI], r[REG_RDX],
                                        r[REG_R8], r[REG_R9], r[REG_R10], r[REG_RIP], stack}};
  if (flags & CLONE_PARENT_SETTID)
    *(uint32_t *)parent_tid = tid_of(thread);
  return tid_of(thread);
}

long swk_coroutines_call(long number, const long a[6], const greg_t *registers) {
  struct swk_coroutine *self = threads->now;
  switch (number) {
  case SYS_futex:
    return futex(a);
  case SYS_gettid:
    return tid_of(self);
  case SYS_sched_yield:
    pause_as(COROUTINE_READY);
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
    if (self->clear_tid) {
      *self->clear_tid = 0;
      wake(self->clear_tid, 1);
    }
    threads->armed = NULL;
    self->state = COROUTINE_FREE;
    swk_switch(&self->stack_pointer, threads->control);
  }
  swk_abandon("starts a process");
}
#endif
