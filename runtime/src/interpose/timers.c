// A timerfd runs on the server's clock. The kernel's timer stays idle, and a wait for any descriptor counts
// as ending when the next one is due.
#include "private.h"

static struct timer {
  bool armed;
  int fd;
  // The value of live.skipped at which it is due.
  int64_t deadline, interval;
} timers[64];
static uint32_t timers_lock;
static size_t timer_count;

// Returns the earliest deadline, or FOREVER.
int64_t swk_timer_next(void) {
  int64_t next = FOREVER;
  for (const struct timer *t = timers; t < timers + timer_count; t++)
    if (t->armed && (next == FOREVER || t->deadline < next))
      next = t->deadline;
  return next;
}

void swk_timers_fire(void) {
  swk_lock(&timers_lock);
  int64_t now = LOAD(swk->live.skipped);
  for (struct timer *t = timers; t < timers + timer_count; t++) {
    if (!t->armed || t->deadline > now)
      continue;
    bool fired = !REAL(timerfd_settime)(t->fd, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL);
    if (fired)
      REAL(poll)(&(struct pollfd){t->fd, POLLIN, 0}, 1, 10);
    t->armed = fired && t->interval;
    t->deadline = now + t->interval;
  }
  swk_unlock(&timers_lock);
}

static struct timer *find(int fd) {
  for (struct timer *t = timers; t < timers + timer_count; t++)
    if (t->armed && t->fd == fd)
      return t;
  return NULL;
}

void swk_timer_forget(int fd) {
  struct timer *t = find(fd);
  if (t)
    t->armed = false;
}

static bool arm(int fd, int64_t left, int64_t interval) {
  swk_lock(&timers_lock);
  struct timer *t = timers;
  while (t < timers + timer_count && t->armed)
    t++;
  bool room = t < timers + COUNT(timers);
  if (room) {
    *t = (struct timer){true, fd, swk->live.skipped + left, interval};
    timer_count += t == timers + timer_count;
  }
  swk_unlock(&timers_lock);
  return room;
}

INTERPOSE int timerfd_gettime(int fd, struct itimerspec *setting) {
  int result = REAL(timerfd_gettime)(fd, setting);
  const struct timer *t = result ? NULL : find(fd);
  if (t) {
    int64_t left = t->deadline - swk->live.skipped;
    *setting = (struct itimerspec){swk_timespec(t->interval), swk_timespec(MAX(left, 1))};
  }
  return result;
}

INTERPOSE int timerfd_settime(int fd, int flags, const struct itimerspec *setting, struct itimerspec *old) {
  if (!swk || !setting || !swk_valid_time(&setting->it_value) || !swk_valid_time(&setting->it_interval))
    return REAL(timerfd_settime)(fd, flags, setting, old);
  if ((old && timerfd_gettime(fd, old)) ||
      REAL(timerfd_settime)(fd, 0, &(struct itimerspec){{0, 0}, {0, 0}}, NULL))
    return -1;
  swk_timer_forget(fd);
  int64_t left = swk_nanoseconds(&setting->it_value);
  if (!left)
    return 0;
  if (flags & TFD_TIMER_ABSTIME)
    left -= swk_clock_now(swk_clock_of(left));
  // A timer that is due at once is a way to wake another thread.
  if (left > 1000 && arm(fd, left, swk_nanoseconds(&setting->it_interval)))
    return 0;
  return REAL(timerfd_settime)(fd, 0, &(struct itimerspec){setting->it_interval, swk_timespec(MAX(left, 1))},
                               NULL);
}
