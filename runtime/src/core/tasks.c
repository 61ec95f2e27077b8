// Keeps a Task in shared memory for each thread, so that the executor can tell when the work has stopped.
#include "core/core.h"

bool swk_looping;

__thread struct swk_thread_state __statewalk_thread __attribute__((tls_model("initial-exec")));
pid_t swk_pid;

static pthread_key_t exit_key;
// Stands in when the table is full. The executor then relies on the kernel's list of threads.
static struct swk_task spare;

// Takes a Task for a thread or process about to be made, which counts as running from now on.
struct swk_task *swk_task_reserve(void) {
  for (uint32_t i = 0; i < SWK_MAX_TASKS; i++) {
    if (!SWAP_IF(swk->tasks[i].state, SWK_TASK_FREE, SWK_TASK_RUNNING))
      continue;
    for (uint32_t count; (count = LOAD(swk->live.task_count)) <= i;)
      SWAP_IF(swk->live.task_count, count, i + 1);
    FETCH_ADD(swk->live.activity, 1);
    return &swk->tasks[i];
  }
  STORE(swk->live.untracked, 1);
  return &spare;
}

void swk_task_adopt(struct swk_task *task) {
  swk_thread.task = task;
  task->pid = swk_pid;
  STORE(task->tid, REAL(gettid)());
  pthread_setspecific(exit_key, task);
  swk_ids_publish();
}

// Threads that libc starts for itself get their Task on first use.
struct swk_task *swk_task(void) {
  if (!swk_thread.task) {
    swk_task_adopt(swk_task_reserve());
    swk_signals_unblock();
  }
  return swk_thread.task;
}

void swk_task_set(uint32_t state) {
  STORE(swk_task()->state, state);
  FETCH_ADD(swk->live.activity, 1);
  if (state == SWK_TASK_RUNNING || swk_looping)
    return;
  uint32_t count = MIN(LOAD(swk->live.task_count), SWK_MAX_TASKS);
  for (uint32_t i = 0; i < count; i++)
    if (LOAD(swk->tasks[i].state) == SWK_TASK_RUNNING)
      return;
  swk_ring();
}

// Announces that the thread is about to block. Each thread of the serving process takes the waiting
// snapshot anew, so the one that counts is that of the last thread to finish its work.
void swk_park(uint32_t waits, int64_t timeout) {
  int error = errno;
  struct swk_task *task = swk_task();
  if (waits & (SWK_WAIT_CLIENT | (swk->settings.inetd ? 0 : SWK_WAIT_LISTENER)))
    swk_crypto_replace();
  if ((waits & SWK_WAIT_CLIENT) && !swk->live.reader)
    swk->live.serving = swk_pid;
  swk_snapshot(SWK_MOMENT_WAIT);
  task->waits = waits;
  task->timeout = timeout;
  task->deadline = swk->live.skipped + timeout;
  swk_task_set(SWK_TASK_PARKED);
  errno = error;
}

// Returns the executor's order, if one ended the wait.
uint32_t swk_unpark(void) {
  swk_task_set(SWK_TASK_RUNNING);
  swk_unused_stack_spoiled();
  return EXCHANGE(swk_task()->order, SWK_ORDER_NONE);
}

static void thread_ends(void *task) {
  (void)task;
  swk_thread_needed(pthread_self());
  swk_stack_forget();
  swk_snapshot(SWK_MOMENT_WAIT);
  swk_signal_stack_end();
  swk_task_set(SWK_TASK_EXITING);
}

void swk_tasks_start(void) {
  swk_pid = REAL(getpid)();
  pthread_key_create(&exit_key, thread_ends);
  // After an exec, the process still has its Task.
  struct swk_task *before = NULL;
  for (uint32_t i = 0; i < MIN(swk->live.task_count, SWK_MAX_TASKS); i++)
    if (swk->tasks[i].state != SWK_TASK_FREE && swk->tasks[i].tid == swk_pid)
      before = &swk->tasks[i];
  swk_ids_start(before);
  if (before)
    swk_task_adopt(before);
  swk_task_set(SWK_TASK_RUNNING);
}

// What a new thread needs. Its creator cannot lend its stack without waiting for it.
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
  *launch = (struct launch){
      1, function, argument, swk_task_reserve(), swk_pid_reserve(), swk_stack_size(attributes)};
  int error = REAL(pthread_create)(thread, attributes, thread_starts, launch);
  if (error) {
    STORE(launch->task->state, SWK_TASK_FREE);
    STORE(launch->taken, 0);
  } else {
    swk_thread_created(*thread);
  }
  return error;
}
