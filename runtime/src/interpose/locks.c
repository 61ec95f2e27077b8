// Locks and wake-ups: the places at which threads give way under a schedule, and at which they deadlock.
#include "private.h"

// Mutexes that one thread locks and another unlocks. Waiting for one's own is then no mistake.
static const pthread_mutex_t *semaphores[16];
static uint32_t semaphore_count;

static bool is_semaphore(const pthread_mutex_t *mutex) {
  for (size_t i = 0; i < COUNT(semaphores); i++)
    if (semaphores[i] == mutex)
      return true;
  return false;
}

// Returns the thread that holds a mutex, if it belongs to this process. glibc notes that for mutexes of all
// kinds.
static const struct swk_task *holder_of(const pthread_mutex_t *mutex) {
  for (const struct swk_task *t = swk->tasks; t < swk->tasks + MIN(swk->live.task_count, SWK_MAX_TASKS); t++)
    if (t->state != SWK_TASK_FREE && t->pid == swk_pid && t->tid == LOAD(mutex->__data.__owner))
      return t;
  return NULL;
}

// Follows the holders and what they wait for. Of two threads that close a circle at once, at least one sees
// it.
static bool closes_circle(const struct swk_task *self) {
  const struct swk_task *t = self;
  for (uint32_t steps = 0; t && steps < swk->live.task_count; steps++) {
    const pthread_mutex_t *mutex = (const pthread_mutex_t *)LOAD(t->mutex);
    t = mutex && !is_semaphore(mutex) ? holder_of(mutex) : NULL;
    if (t == self)
      return true;
  }
  return false;
}

INTERPOSE int pthread_mutex_lock(pthread_mutex_t *mutex) {
  if (!swk || swk_thread.inside)
    return REAL(pthread_mutex_lock)(mutex);
  swk_give_way();
  int error = pthread_mutex_trylock(mutex);
  if (error != EBUSY)
    return error;
  struct swk_task *task = swk_task();
  STORE(task->mutex, (uintptr_t)mutex);
  swk_park_briefly(closes_circle(task) ? SWK_WAIT_DEADLOCK : 0);
  error = REAL(pthread_mutex_lock)(mutex);
  STORE(task->mutex, 0);
  swk_unpark();
  swk_give_way();
  return error;
}

INTERPOSE int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  if (swk_thread.task && mutex->__data.__owner != swk_thread.task->tid && !is_semaphore(mutex))
    semaphores[FETCH_ADD(semaphore_count, 1) % COUNT(semaphores)] = mutex;
  int error = REAL(pthread_mutex_unlock)(mutex);
  swk_give_way();
  return error;
}

// Under a schedule, the holder may have given way, and then waits for this thread to do the same.
INTERPOSE int pthread_spin_lock(pthread_spinlock_t *lock) {
  for (int tries = 0; swk && swk->live.schedule && tries < SWK_MAX_SWITCHES; tries++) {
    swk_schedule_point();
    if (!pthread_spin_trylock(lock))
      return 0;
  }
  return REAL(pthread_spin_lock)(lock);
}

// clang-format off
#define GIVES_WAY(name, type) \
  INTERPOSE int name(type *object) { int result = REAL(name)(object); swk_give_way(); return result; }
GIVES_WAY(pthread_cond_signal, pthread_cond_t)
GIVES_WAY(pthread_cond_broadcast, pthread_cond_t)
GIVES_WAY(pthread_rwlock_rdlock, pthread_rwlock_t)
GIVES_WAY(pthread_rwlock_wrlock, pthread_rwlock_t)
GIVES_WAY(pthread_rwlock_unlock, pthread_rwlock_t)
GIVES_WAY(pthread_spin_unlock, pthread_spinlock_t)
GIVES_WAY(sem_post, sem_t)
// clang-format on
