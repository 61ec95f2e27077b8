// Calls that may block until something arrives. The thread waits in swk_wait, and makes the real call only
// when that will return at once.
#include "private.h"

static bool readable(int fd) {
  struct pollfd wanted = {fd, POLLIN, 0};
  return REAL(poll)(&wanted, 1, 0) != 0;
}

static int64_t receive_timeout(int fd) {
  struct timeval limit = {0, 0};
  REAL(getsockopt)(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit});
  return timerisset(&limit) ? swk_nanoseconds(&(struct timespec){limit.tv_sec, limit.tv_usec * 1000})
                            : FOREVER;
}

// Waits as the real call would, for a descriptor that has nothing to read. Returns 0, or -1 with its errno.
static int await(int fd, enum swk_role role, int flags) {
  if ((flags & MSG_DONTWAIT) || (REAL(fcntl)(fd, F_GETFL) & O_NONBLOCK)) {
    swk_found_nothing(swk_role_waits(role));
    return swk_fail(EAGAIN);
  }
  int64_t timeout = role == SWK_PIPE ? FOREVER : receive_timeout(fd);
  for (;;) {
    struct pollfd wanted = {fd, POLLIN, 0};
    swk_thread.interrupted = false;
    int ready = swk_wait(&wanted, 1, timeout, NULL, swk_role_waits(role));
    if (ready == 0)
      return swk_fail(EAGAIN);
    if (ready < 0 && swk_thread.interrupted)
      return -1;
    if (ready > 0 || readable(fd))
      return 0;
  }
}

// Notes what a call has taken from the client, and returns its result.
static ssize_t received(uint32_t call, enum swk_role role, ssize_t size, int flags) {
  if (role != SWK_CLIENT || size < 0)
    return size;
  uint64_t amount = swk->settings.socket_type == SOCK_STREAM ? size : 1;
  swk_after_receive(call, flags & (MSG_PEEK | MSG_ERRQUEUE) ? 0 : amount);
  return size;
}

static void note_buffers(enum swk_role role, const struct iovec *parts, size_t count) {
  for (size_t i = 0; role == SWK_CLIENT && i < count; i++)
    if (parts[i].iov_len)
      swk_note_buffer(parts[i].iov_base, parts[i].iov_len, false);
}

static bool may_block(enum swk_role role, int flags) {
  return role >= SWK_SOCKET && !(flags & (MSG_OOB | MSG_ERRQUEUE));
}

// Repeats a call made with MSG_DONTWAIT until it has a result. Another thread may have been quicker.
#define WHEN_READY(kind, fd, role, flags, call)                                                              \
  ({                                                                                                         \
    int error_ = errno;                                                                                      \
    ssize_t size_ = (call);                                                                                  \
    for (; size_ < 0 && errno == EAGAIN && !await(fd, role, flags); size_ = (call))                          \
      errno = error_;                                                                                        \
    received(kind, role, size_, flags);                                                                      \
  })

static bool wants_all(int fd, int flags) {
  return (flags & (MSG_WAITALL | MSG_DONTWAIT)) == MSG_WAITALL &&
         swk_socket_option(fd, SO_TYPE) == SOCK_STREAM;
}

// Waits until a stream holds that many bytes, or has ended.
static int await_bytes(int fd, enum swk_role role, size_t size) {
  int usual = 1;
  getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &usual, &(socklen_t){sizeof usual});
  setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){MIN(size, INT32_MAX)}, sizeof(int));
  int result = readable(fd) || (REAL(fcntl)(fd, F_GETFL) & O_NONBLOCK) ? 0 : await(fd, role, 0);
  setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &usual, sizeof usual);
  return result;
}

static size_t room_of(const struct iovec *parts, size_t count) {
  size_t room = 0;
  for (size_t i = 0; i < count; i++)
    room += parts[i].iov_len;
  return room;
}

INTERPOSE ssize_t recvfrom(int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG from,
                           socklen_t *from_size) {
  enum swk_role role = swk_role(fd);
  if (!may_block(role, flags))
    return REAL(recvfrom)(fd, buffer, size, flags, from, from_size);
  note_buffers(role, &(struct iovec){buffer, size}, 1);
  if ((flags & MSG_PEEK) && wants_all(fd, flags))
    return await_bytes(fd, role, size)
               ? -1
               : received(SWK_CALL_RECV, role, REAL(recvfrom)(fd, buffer, size, flags, from, from_size),
                          flags);
  size_t total = 0;
  do {
    char *rest = (char *)buffer + total;
    ssize_t part = WHEN_READY(SWK_CALL_RECV, fd, role, flags,
                              REAL(recvfrom)(fd, rest, size - total, flags | MSG_DONTWAIT, from, from_size));
    if (part <= 0)
      return total ? (ssize_t)total : part;
    total += part;
  } while (total < size && wants_all(fd, flags));
  return total;
}

INTERPOSE ssize_t recv(int fd, void *buffer, size_t size, int flags) {
  return swk ? recvfrom(fd, buffer, size, flags, NULL, NULL) : REAL(recv)(fd, buffer, size, flags);
}

INTERPOSE ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
  enum swk_role role = swk_role(fd);
  if (!may_block(role, flags))
    return REAL(recvmsg)(fd, message, flags);
  note_buffers(role, message->msg_iov, message->msg_iovlen);
  if (wants_all(fd, flags))
    return await_bytes(fd, role, room_of(message->msg_iov, message->msg_iovlen))
               ? -1
               : received(SWK_CALL_RECVMSG, role, REAL(recvmsg)(fd, message, flags), flags);
  return WHEN_READY(SWK_CALL_RECVMSG, fd, role, flags, REAL(recvmsg)(fd, message, flags | MSG_DONTWAIT));
}

INTERPOSE int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
                       struct timespec *timeout) {
  enum swk_role role = swk_role(fd);
  if (!may_block(role, flags))
    return REAL(recvmmsg)(fd, messages, count, flags, timeout);
  for (unsigned i = 0; i < count; i++)
    note_buffers(role, messages[i].msg_hdr.msg_iov, messages[i].msg_hdr.msg_iovlen);
  return WHEN_READY(SWK_CALL_RECVMMSG, fd, role, flags,
                    REAL(recvmmsg)(fd, messages, count, flags | MSG_DONTWAIT, timeout));
}

static ssize_t read_parts(uint32_t call, int fd, const struct iovec *parts, int count) {
  enum swk_role role = swk_role(fd);
  size_t room = room_of(parts, count);
  if (role == SWK_RANDOM && swk_has(SWK_FEATURE_RANDOM)) {
    for (int i = 0; i < count; i++)
      swk_random_fill(parts[i].iov_base, parts[i].iov_len);
    return room;
  }
  note_buffers(role, parts, count);
  if (role >= SWK_PIPE && room && !readable(fd) && (REAL(fcntl)(fd, F_GETFL) & O_ACCMODE) != O_WRONLY &&
      await(fd, role, 0))
    return -1;
  ssize_t size = count == 1 ? REAL(read)(fd, parts->iov_base, room) : REAL(readv)(fd, parts, count);
  if (role == SWK_PIPE && count == 1 && size > 0)
    swk_translate_signals(fd, parts->iov_base, size);
  return received(call, role, size, 0);
}

ssize_t swk_read(uint32_t call, int fd, void *buffer, size_t size) {
  return swk ? read_parts(call, fd, &(struct iovec){buffer, size}, 1) : REAL(read)(fd, buffer, size);
}

INTERPOSE ssize_t read(int fd, void *buffer, size_t size) {
  return swk_read(SWK_CALL_READ, fd, buffer, size);
}

INTERPOSE ssize_t readv(int fd, const struct iovec *parts, int count) {
  return swk && count > 0 ? read_parts(SWK_CALL_READV, fd, parts, count) : REAL(readv)(fd, parts, count);
}

// _FORTIFY_SOURCE turns calls into these, which in glibc go straight to the kernel.
INTERPOSE ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room) {
  if (size > room)
    __chk_fail();
  return swk_read(SWK_CALL_READ, fd, buffer, size);
}

INTERPOSE ssize_t __recvfrom_chk(int fd, void *buffer, size_t size, size_t room, int flags,
                                 struct sockaddr *from, socklen_t *from_size) {
  if (size > room)
    __chk_fail();
  return recvfrom(fd, buffer, size, flags, from, from_size);
}

INTERPOSE ssize_t __recv_chk(int fd, void *buffer, size_t size, size_t room, int flags) {
  return __recvfrom_chk(fd, buffer, size, room, flags, NULL, NULL);
}

INTERPOSE int accept4(int fd, __SOCKADDR_ARG peer, socklen_t *peer_size, int flags) {
  enum swk_role role = swk_role(fd);
  if (role != SWK_LISTENER && role != SWK_SOCKET)
    return REAL(accept4)(fd, peer, peer_size, flags);
  // Of several workers woken for one connection, the losers must not block where they can't be seen.
  for (;;) {
    swk_lock(&swk->live.accept_lock);
    if (readable(fd))
      break;
    swk_unlock(&swk->live.accept_lock);
    if (await(fd, role, 0))
      return -1;
  }
  int accepted = REAL(accept4)(fd, peer, peer_size, flags);
  swk_unlock(&swk->live.accept_lock);
  if (accepted < 0)
    return accepted;
  // Nagle's algorithm would hold back the second half of a reply.
  int error = errno;
  setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  errno = error;
  if (role == SWK_LISTENER) {
    swk_progress();
    STORE(swk->live.accepted, 1);
  }
  return accepted;
}

INTERPOSE int accept(int fd, __SOCKADDR_ARG peer, socklen_t *peer_size) {
  return accept4(fd, peer, peer_size, 0);
}

INTERPOSE int ioctl(int fd, unsigned long request, ...) {
  va_list args;
  va_start(args, request);
  void *argument = va_arg(args, void *);
  va_end(args);
  int result = REAL(ioctl)(fd, request, argument);
  if (swk && request == FIONREAD && !result && !*(int *)argument)
    swk_found_nothing(swk_role_waits(swk_role(fd)));
  return result;
}
