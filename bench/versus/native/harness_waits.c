// No wait of an execution takes time. One for the client brings the next message, and one that nothing would
// end ends the execution.
#include "harness.h"

#include <sys/syscall.h>

WRAPS(poll)
WRAPS(select)
WRAPS(epoll_ctl)
WRAPS(epoll_wait)

// A server that has output or work pending gets this many turns for it before the next message.
enum { BUSY_TURNS = 4 };
enum { START_UP_TURNS = 64 };

// What a wait is for.
struct interest {
  bool listener, input, output;
};

// How to answer a wait.
enum answer { PASS_ON, NOTHING_READY, WITHOUT_WAITING };

static void note(struct interest *in, int fd, bool input, bool output) {
  in->listener |= role_of(fd) == LISTENER && input;
  in->input |= role_of(fd) == CLIENT && input;
  in->output |= role_of(fd) == CLIENT && output;
}

// libdesock hides a wait's other descriptors, but a server may finish its start-up through a pipe to itself.
// So the kernel is asked about those first, until the fork server starts or one of them proves to be always
// ready.
static bool others_first(struct interest in) {
  static int turns;
  return !executing && (in.listener || in.input) && turns++ < START_UP_TURNS;
}

static enum answer prepare(struct interest in, bool blocks) {
  static int turns;
  if (in.input || in.output) {
    stall();
    bool busy = in.output || !blocks;
    if (unread || !in.input)
      return PASS_ON;
    if (busy && turns++ < BUSY_TURNS)
      return in.output ? PASS_ON : NOTHING_READY;
    turns = 0;
    next_message();
    return PASS_ON;
  }
  if (!executing && !(accepted && in.listener))
    return PASS_ON;
  stall();
  // libdesock would offer another client, or wait for this one to be closed.
  return in.listener ? NOTHING_READY : WITHOUT_WAITING;
}

static int conclude(int ready, bool blocks) {
  if (!ready && blocks && executing)
    end_execution();
  return ready;
}

static int poll_others(struct pollfd *fds, nfds_t count) {
  int ready = 0;
  for (nfds_t i = 0; i < count; i++)
    if (role_of(fds[i].fd) == OTHER)
      ready += NEXT(poll)(&fds[i], 1, 0) > 0;
  return ready;
}

int poll(struct pollfd *fds, nfds_t count, int limit) {
  if (!count && limit >= 0)
    return 0;
  struct interest in = {0};
  for (nfds_t i = 0; i < count; i++) {
    note(&in, fds[i].fd, fds[i].events & POLLIN, fds[i].events & POLLOUT);
    fds[i].revents = 0;
  }
  int others = others_first(in) ? poll_others(fds, count) : 0;
  if (others)
    return others;
  enum answer answer = prepare(in, limit);
  return conclude(answer == NOTHING_READY ? 0 : NEXT(poll)(fds, count, answer == PASS_ON ? limit : 0), limit);
}

int __poll_chk(struct pollfd *fds, nfds_t count, int limit, size_t room) {
  if (count > room / sizeof *fds)
    abort();
  return poll(fds, count, limit);
}

static void clear(fd_set *set, int count) {
  for (int fd = 0; set && fd < count; fd++)
    FD_CLR(fd, set);
}

// ready_other is a descriptor of the set that is not libdesock's and can be read, or -1.
static int ready_other(fd_set *set, int count) {
  for (int fd = 0; fd < count; fd++)
    if (FD_ISSET(fd, set) && poll_others(&(struct pollfd){fd, POLLIN, 0}, 1))
      return fd;
  return -1;
}

int select(int count, fd_set *input, fd_set *output, fd_set *errors, struct timeval *limit) {
  if (!count && limit)
    return 0;
  struct interest in = {0};
  for (int fd = 0; fd < count && fd < MOST_DESCRIPTORS; fd++)
    note(&in, fd, input && FD_ISSET(fd, input), output && FD_ISSET(fd, output));
  bool blocks = !limit || limit->tv_sec || limit->tv_usec;
  int other = others_first(in) ? ready_other(input, count) : -1;
  enum answer answer = other >= 0 ? NOTHING_READY : prepare(in, blocks);
  if (answer != NOTHING_READY)
    return conclude(
        NEXT(select)(count, input, output, errors, answer == PASS_ON ? limit : &(struct timeval){0}), blocks);
  clear(input, count);
  clear(output, count);
  clear(errors, count);
  if (other >= 0)
    FD_SET(other, input);
  return conclude(other >= 0, blocks);
}

static struct {
  int set;
  uint32_t events;
} watched[MOST_DESCRIPTORS];
static int watched_end;

void forget_events(int fd) { watched[fd].events = 0; }

int epoll_ctl(int set, int operation, int fd, struct epoll_event *event) {
  if (role_of(fd) != OTHER) {
    watched[fd].set = set;
    watched[fd].events = operation == EPOLL_CTL_DEL ? 0 : event->events;
    if (fd >= watched_end)
      watched_end = fd + 1;
  }
  return NEXT(epoll_ctl)(set, operation, fd, event);
}

int epoll_wait(int set, struct epoll_event *events, int room, int limit) {
  struct interest in = {0};
  for (int fd = 0; fd < watched_end; fd++)
    if (watched[fd].set == set)
      note(&in, fd, watched[fd].events & EPOLLIN, watched[fd].events & EPOLLOUT);
  int others = others_first(in) ? syscall(SYS_epoll_pwait, set, events, room, 0, NULL, 0) : 0;
  if (others > 0)
    return others;
  enum answer answer = prepare(in, limit);
  return conclude(
      answer == NOTHING_READY ? 0 : NEXT(epoll_wait)(set, events, room, answer == PASS_ON ? limit : 0),
      limit);
}

// No signal is sent to an execution, so the masks are ignored.

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *limit, const sigset_t *mask) {
  (void)mask;
  return poll(fds, count, limit ? limit->tv_sec * 1000 + (limit->tv_nsec + 999999) / 1000000 : -1);
}

int pselect(int count, fd_set *input, fd_set *output, fd_set *errors, const struct timespec *limit,
            const sigset_t *mask) {
  (void)mask;
  return select(count, input, output, errors,
                limit ? &(struct timeval){limit->tv_sec, (limit->tv_nsec + 999) / 1000} : NULL);
}

int epoll_pwait(int set, struct epoll_event *events, int room, int limit, const sigset_t *mask) {
  (void)mask;
  return epoll_wait(set, events, room, limit);
}
