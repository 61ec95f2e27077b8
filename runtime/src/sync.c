// Waits for other threads and for signals. Waits that are not seen here, such as for a mutex, are found by
// the executor a little later, and take no snapshot.
#include "runtime.h"

#define PARKED_FOR(waits, call)                                                                              \
  ({                                                                                                         \
    if (swk)                                                                                                 \
      swk_park(waits, FOREVER);                                                                              \
    __typeof__(call) result_ = call;                                                                         \
    if (swk) {                                                                                               \
      swk_unpark();                                                                                          \
      swk_progress();                                                                                        \
    }                                                                                                        \
    result_;                                                                                                 \
  })

#define PARKED(call) PARKED_FOR(0, call)

// These waits take real time. When one runs out, the server's clock must show it.
static void ran_out(clockid_t clock, const struct timespec *deadline) {
  swk_clock_pass(clock, deadline);
  swk_thread.credit = 0;
}

INTERPOSE int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  return PARKED(REAL(pthread_cond_wait)(condition, mutex));
}

INTERPOSE int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *deadline) {
  if (!swk || !swk_valid_time(deadline))
    return REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline);
  struct timespec real = swk_real_deadline(clock, deadline);
  int error = PARKED(REAL(pthread_cond_clockwait)(condition, mutex, clock, &real));
  if (error == ETIMEDOUT)
    ran_out(clock, deadline);
  return error;
}

INTERPOSE int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                     const struct timespec *deadline) {
  if (!swk)
    return REAL(pthread_cond_timedwait)(condition, mutex, deadline);
  // glibc has no call that returns a condition's clock. It keeps it in this bit.
  clockid_t clock = condition->__data.__wrefs & 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
  return pthread_cond_clockwait(condition, mutex, clock, deadline);
}

INTERPOSE int sem_wait(sem_t *semaphore) {
  int error = errno;
  if (swk && !sem_trywait(semaphore)) {
    swk_progress();
    return 0;
  }
  errno = error;
  return PARKED(REAL(sem_wait)(semaphore));
}

INTERPOSE int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
  if (!swk || !swk_valid_time(deadline))
    return REAL(sem_clockwait)(semaphore, clock, deadline);
  struct timespec real = swk_real_deadline(clock, deadline);
  int result = PARKED(REAL(sem_clockwait)(semaphore, clock, &real));
  if (result && errno == ETIMEDOUT)
    ran_out(clock, deadline);
  return result;
}

INTERPOSE int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
  return swk ? sem_clockwait(semaphore, CLOCK_REALTIME, deadline) : REAL(sem_timedwait)(semaphore, deadline);
}

INTERPOSE int pthread_join(pthread_t thread, void **value) {
  return PARKED_FOR(SWK_WAIT_END, REAL(pthread_join)(thread, value));
}

INTERPOSE int pause(void) { return PARKED_FOR(SWK_WAIT_END, REAL(pause)()); }

INTERPOSE int sigsuspend(const sigset_t *mask) { return PARKED(REAL(sigsuspend)(mask)); }

INTERPOSE int sigwait(const sigset_t *set, int *signal) { return PARKED(REAL(sigwait)(set, signal)); }

INTERPOSE int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
  int signal = PARKED(REAL(sigtimedwait)(set, info, timeout));
  if (signal > 0 && info)
    info->si_pid = swk_to_repeatable(info->si_pid);
  return signal;
}

INTERPOSE int sigwaitinfo(const sigset_t *set, siginfo_t *info) { return sigtimedwait(set, info, NULL); }
