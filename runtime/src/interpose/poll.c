// poll and select. Each first asks without blocking, so that a parked thread really has nothing to do.
#include "private.h"

static bool any_readable(const struct pollfd *fds, nfds_t count) {
  for (nfds_t i = 0; i < count; i++)
    if (fds[i].revents & ~(POLLOUT | POLLWRNORM | POLLWRBAND))
      return true;
  return false;
}

static uint32_t waits_of(const struct pollfd *fds, nfds_t count) {
  uint32_t waits = SWK_WAIT_IO;
  for (nfds_t i = 0; i < count; i++)
    if (fds[i].fd >= 0 && (fds[i].events & (POLLIN | POLLRDNORM)))
      waits |= swk_role_waits(swk_role(fds[i].fd));
  return waits;
}

static int wait_for(struct pollfd *fds, nfds_t count, int64_t timeout, const sigset_t *mask) {
  struct timespec zero = {0, 0};
  int ready = REAL(ppoll)(fds, count, &zero, mask);
  if (ready < 0)
    return ready;
  if (any_readable(fds, count)) {
    swk_progress();
    return ready;
  }
  // A loop that always asks whether it may write never blocks either.
  if (ready > 0 || timeout == 0) {
    swk_found_nothing(waits_of(fds, count));
    return ready;
  }
  return count ? swk_wait(fds, count, timeout, mask, waits_of(fds, count)) : swk_sleep(timeout, mask);
}

INTERPOSE int poll(struct pollfd *fds, nfds_t count, int timeout) {
  if (!swk)
    return REAL(poll)(fds, count, timeout);
  return wait_for(fds, count, timeout < 0 ? FOREVER : timeout * MILLISECOND, NULL);
}

INTERPOSE int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
  if (!swk || (timeout && !swk_valid_time(timeout)))
    return REAL(ppoll)(fds, count, timeout, mask);
  return wait_for(fds, count, timeout ? swk_nanoseconds(timeout) : FOREVER, mask);
}

INTERPOSE int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room) {
  if (room / sizeof *fds < count)
    __chk_fail();
  return poll(fds, count, timeout);
}

INTERPOSE int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                          const sigset_t *mask, size_t room) {
  if (room / sizeof *fds < count)
    __chk_fail();
  return ppoll(fds, count, timeout, mask);
}

// What select asks for and what answers it, for the read, write and exception sets.
static const short asks[] = {POLLIN, POLLOUT, POLLPRI};
static const short answers[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

static short events_of(int fd, fd_set *sets[3]) {
  short events = 0;
  for (int s = 0; s < 3; s++)
    if (sets[s] && FD_ISSET(fd, sets[s]))
      events |= asks[s];
  return events;
}

static int select_by_polling(int limit, fd_set *sets[3], int64_t timeout, const sigset_t *mask) {
  limit = MIN(limit, FD_SETSIZE);
  nfds_t count = 0;
  for (int fd = 0; fd < limit; fd++)
    count += events_of(fd, sets) != 0;
  struct pollfd fds[count + 1];
  count = 0;
  for (int fd = 0; fd < limit; fd++)
    if (events_of(fd, sets))
      fds[count++] = (struct pollfd){fd, events_of(fd, sets), 0};
  for (;;) {
    int polled = wait_for(fds, count, timeout, mask), ready = 0;
    if (polled < 0)
      return polled;
    for (nfds_t i = 0; i < count; i++) {
      if (fds[i].revents & POLLNVAL)
        return swk_fail(EBADF);
      int before = ready;
      for (int s = 0; s < 3; s++)
        ready += (fds[i].events & asks[s]) && (fds[i].revents & answers[s]);
      // poll reports a hang-up that select was not asked about. A negative descriptor is left out next time.
      if (fds[i].revents && ready == before && fds[i].fd >= 0)
        fds[i].fd = ~fds[i].fd;
    }
    if (polled > 0 && ready == 0)
      continue;
    for (nfds_t i = 0; i < count; i++)
      for (int s = 0; s < 3; s++)
        if ((fds[i].events & asks[s]) && !(fds[i].revents & answers[s]))
          FD_CLR(fds[i].fd < 0 ? ~fds[i].fd : fds[i].fd, sets[s]);
    return ready;
  }
}

INTERPOSE int select(int limit, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *timeout) {
  if (!swk || limit < 0 || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
    return REAL(select)(limit, reads, writes, errors, timeout);
  int64_t length = FOREVER;
  if (timeout)
    length = swk_nanoseconds(&(struct timespec){timeout->tv_sec, MIN(timeout->tv_usec, SECOND) * 1000});
  int ready = select_by_polling(limit, (fd_set *[]){reads, writes, errors}, length, NULL);
  if (timeout && ready == 0)
    timerclear(timeout);
  return ready;
}

INTERPOSE int pselect(int limit, fd_set *reads, fd_set *writes, fd_set *errors,
                      const struct timespec *timeout, const sigset_t *mask) {
  if (!swk || limit < 0 || (timeout && !swk_valid_time(timeout)))
    return REAL(pselect)(limit, reads, writes, errors, timeout, mask);
  return select_by_polling(limit, (fd_set *[]){reads, writes, errors},
                           timeout ? swk_nanoseconds(timeout) : FOREVER, mask);
}
