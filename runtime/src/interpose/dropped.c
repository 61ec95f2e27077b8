// A copy may be forked from a server whose other threads are idle. If an execution comes to need one of them
// after all, the executor is told to run it from a cold start.
#include "core/core.h"

static pthread_t threads[SWK_MAX_TASKS], forker;
static uint32_t thread_count;
static bool dropped;

void swk_thread_created(pthread_t thread) {
  uint32_t index = dropped ? COUNT(threads) : FETCH_ADD(thread_count, 1);
  if (index < COUNT(threads))
    threads[index] = thread;
}

// Runs in each copy.
void swk_threads_drop(void) {
  dropped = swk->live.dropped_threads;
  forker = pthread_self();
}

void swk_threads_after_fork(void) {
  dropped = false;
  thread_count = 0;
}

// Called for a thread that is joined, cancelled or signalled, and for one that ends: another may be joining
// it.
void swk_thread_needed(pthread_t thread) {
  if (!dropped)
    return;
  if (pthread_equal(thread, pthread_self())) {
    if (pthread_equal(thread, forker))
      swk_crash(0);
    return;
  }
  for (uint32_t i = 0; i < MIN(thread_count, COUNT(threads)); i++)
    if (pthread_equal(threads[i], thread) && !pthread_equal(thread, forker))
      swk_crash(0);
}

INTERPOSE int pthread_cancel(pthread_t thread) {
  swk_thread_needed(thread);
  return REAL(pthread_cancel)(thread);
}

INTERPOSE int pthread_kill(pthread_t thread, int signal) {
  swk_thread_needed(thread);
  return REAL(pthread_kill)(thread, signal);
}
