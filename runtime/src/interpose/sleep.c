// The server's own sleeps.
#include "private.h"

INTERPOSE int nanosleep(const struct timespec *duration, struct timespec *left) {
  if (!swk || !swk_valid_time(duration))
    return REAL(nanosleep)(duration, left);
  int result = swk_sleep(swk_nanoseconds(duration), NULL);
  if (result && left)
    *left = *duration;
  return result;
}

INTERPOSE int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                              struct timespec *left) {
  if (!swk || !swk_valid_time(time))
    return REAL(clock_nanosleep)(clock, flags, time, left);
  if (!(flags & TIMER_ABSTIME))
    return nanosleep(time, left) ? EINTR : 0;
  int64_t duration = swk_nanoseconds(time) - swk_clock_now(clock);
  return duration > 0 && swk_sleep(duration, NULL) ? EINTR : 0;
}

INTERPOSE unsigned sleep(unsigned seconds) {
  if (!swk)
    return REAL(sleep)(seconds);
  return swk_sleep(seconds * SECOND, NULL) ? seconds : 0;
}

INTERPOSE int usleep(useconds_t microseconds) {
  return swk ? swk_sleep(microseconds * 1000LL, NULL) : REAL(usleep)(microseconds);
}

// A sanitizer that the runtime has called spins on this too.
INTERPOSE int sched_yield(void) {
  if (swk && !swk_thread.inside)
    swk_found_nothing(0);
  return REAL(sched_yield)();
}
