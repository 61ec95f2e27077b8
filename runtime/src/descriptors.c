// Tells the client's socket from other descriptors, and keeps the runtime's own descriptor open.
#include "runtime.h"

#include <sys/sysmacros.h>

uint16_t swk_port(const struct sockaddr *address) {
  if (address->sa_family == AF_INET)
    return ntohs(((const struct sockaddr_in *)address)->sin_port);
  if (address->sa_family == AF_INET6)
    return ntohs(((const struct sockaddr_in6 *)address)->sin6_port);
  return 0;
}

static int socket_option(int fd, int name) {
  int value = 0;
  getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
  return value;
}

static enum swk_role socket_role(int fd) {
  const struct swk_settings *settings = &swk->settings;
  struct sockaddr_storage storage = {0};
  struct sockaddr *address = (struct sockaddr *)&storage;
  getsockname(fd, address, &(socklen_t){sizeof storage});
  uint16_t port = swk_port(address);
  if (!port || (settings->port && port != settings->port))
    return SWK_SOCKET;
  uint32_t type = socket_option(fd, SO_TYPE);
  if (settings->port && type != settings->socket_type)
    return SWK_SOCKET;
  if (type == SOCK_DGRAM)
    return SWK_CLIENT;
  if (socket_option(fd, SO_ACCEPTCONN))
    return SWK_LISTENER;
  // The server may have been told to connect to itself.
  bool connected = !getpeername(fd, address, &(socklen_t){sizeof storage});
  return connected && (!settings->client_port || swk_port(address) == settings->client_port) ? SWK_CLIENT
                                                                                             : SWK_SOCKET;
}

// Asks the kernel each time: descriptors are duplicated, passed and closed in ways that no probe sees.
enum swk_role swk_role(int fd) {
  static ino_t client, listener;
  int error = errno;
  struct stat status;
  enum swk_role role = SWK_FILE;
  if (fstat(fd, &status)) {
    errno = error;
    return role;
  }
  if (S_ISSOCK(status.st_mode)) {
    role = status.st_ino == client ? SWK_CLIENT : status.st_ino == listener ? SWK_LISTENER : socket_role(fd);
    if (role == SWK_CLIENT)
      client = status.st_ino;
    if (role == SWK_LISTENER)
      listener = status.st_ino;
  } else if (S_ISCHR(status.st_mode)) {
    if (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9))
      role = SWK_RANDOM;
  } else if (S_ISFIFO(status.st_mode) || !(status.st_mode & S_IFMT)) {
    // An eventfd, a timerfd or a signalfd has no file type.
    role = SWK_PIPE;
  }
  errno = error;
  return role;
}

uint32_t swk_role_waits(enum swk_role role) {
  static const uint32_t waits[] = {
      [SWK_SOCKET] = SWK_WAIT_PEER, [SWK_LISTENER] = SWK_WAIT_LISTENER, [SWK_CLIENT] = SWK_WAIT_CLIENT};
  return SWK_WAIT_IO | waits[role];
}

// Servers close every descriptor that they don't know, and would lose the runtime at the next exec.
INTERPOSE int close(int fd) {
  if (swk && fd == SWK_DESCRIPTOR)
    return swk_fail(EBADF);
  swk_timer_forget(fd);
  return REAL(close)(fd);
}

#if __GLIBC_PREREQ(2, 34)
INTERPOSE int close_range(unsigned first, unsigned last, int flags) {
  if (!swk || first > SWK_DESCRIPTOR || last < SWK_DESCRIPTOR)
    return REAL(close_range)(first, last, flags);
  if (first < SWK_DESCRIPTOR && REAL(close_range)(first, SWK_DESCRIPTOR - 1, flags))
    return -1;
  return last > SWK_DESCRIPTOR ? REAL(close_range)(SWK_DESCRIPTOR + 1, last, flags) : 0;
}

INTERPOSE void closefrom(int first) {
  for (; swk && first <= SWK_DESCRIPTOR; first++)
    if (first != SWK_DESCRIPTOR)
      REAL(close)(first);
  REAL(closefrom)(first);
}
#endif
