// Threads that start.
#include "private.h"

// Returns when the thread may start another thread or process. The runtime counts those that start, and the
// executor those that have ended. So once so many have started that SWK_MAX_LIVING may be reached, the next
// ones wait for its count.
void swk_admit(void) {
  // The in-place loop has a far lower limit of its own.
  if (!swk || !swk->live.talking || swk_looping)
    return;
  int error = errno;
  uint32_t number = FETCH_ADD(swk->live.started, 1);
  for (;;) {
    uint32_t ended = LOAD(swk->live.ended);
    if (ended == SWK_REFUSED) {
      // The signal makes this thread record its stack, for the report.
      STORE(swk_task()->order, SWK_ORDER_STACK);
      REAL(syscall)(SYS_tgkill, REAL(getpid)(), REAL(gettid)(), SWK_ORDER_SIGNAL);
      swk_freeze();
    }
    if (number < SWK_MAX_LIVING + ended)
      break;
    STORE(swk->live.held, 1);
    swk_ring();
    swk_futex_wait(&swk->live.ended, ended);
  }
  errno = error;
}

// What a new thread needs. Its creator cannot keep that on its own stack without waiting for the thread.
static struct launch {
  uint32_t taken;
  void *(*function)(void *);
  void *argument;
  struct swk_task *task;
  pid_t tid;
  size_t stack_size;
} launches[SWK_MAX_TASKS];

static void *thread_starts(void *argument) {
  struct launch *slot = argument, launch = *slot;
  STORE(slot->taken, 0);
  swk_task_adopt(launch.task);
  swk_thread.tid = launch.tid;
  swk_pid_bind(launch.tid, REAL(gettid)());
  swk_signal_stack_start();
  swk_unused_stack_start(pthread_self(), launch.stack_size);
  swk_give_way();
  return launch.function(launch.argument);
}

INTERPOSE int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                             void *argument) {
  if (!swk)
    return REAL(pthread_create)(thread, attributes, function, argument);
  swk_admit();
  struct launch *launch = launches;
  while (!SWAP_IF(launch->taken, 0, 1))
    launch = launch + 1 < launches + COUNT(launches) ? launch + 1 : launches;
  *launch = (struct launch){1, function, argument, swk_task_reserve(), swk_pid_reserve(), 0};
  // glibc reports the default for attributes that are all zeros.
  pthread_attr_getstacksize(attributes ? attributes : &(pthread_attr_t){0}, &launch->stack_size);
  int error = REAL(pthread_create)(thread, attributes, thread_starts, launch);
  if (error) {
    STORE(launch->task->state, SWK_TASK_FREE);
    STORE(launch->taken, 0);
  }
  swk_give_way();
  return error;
}

INTERPOSE int swapcontext(ucontext_t *from, const ucontext_t *to) {
  swk_unused_stack_switching(&to->uc_stack);
  return REAL(swapcontext)(from, to);
}

INTERPOSE int setcontext(const ucontext_t *to) {
  swk_unused_stack_switching(&to->uc_stack);
  return REAL(setcontext)(to);
}
