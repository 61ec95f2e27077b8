// Gets the runtime's descriptors back from the executor, after a launcher without the probes has closed them.
#include "core/core.h"

#include <sys/un.h>

#define NAME_DIGITS 5

// Such a launcher may also clear the environment, so the name of the executor's socket comes in a resource
// limit that Linux does not use. Returns -1 if the server runs by hand.
static int connect_to_executor(void) {
  struct rlimit64 limit;
  if (REAL(syscall)(SYS_prlimit64, 0, RLIMIT_LOCKS, NULL, &limit) ||
      (limit.rlim_cur - SWK_HANDOVER_MARK) >> 4 * NAME_DIGITS)
    return -1;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  for (int i = 0; i < NAME_DIGITS; i++)
    address.sun_path[NAME_DIGITS - i] = "0123456789abcdef"[(limit.rlim_cur >> 4 * i) & 15];
  int fd = REAL(syscall)(SYS_socket, AF_UNIX, SOCK_STREAM, 0);
  if (!REAL(syscall)(SYS_connect, fd, &address, offsetof(struct sockaddr_un, sun_path) + 1 + NAME_DIGITS))
    return fd;
  REAL(syscall)(SYS_close, fd);
  return -1;
}

void swk_handover(void) {
  int executor = REAL(syscall)(SYS_fcntl, SWK_DESCRIPTOR, F_GETFD) < 0 ? connect_to_executor() : -1;
  if (executor < 0)
    return;
  // The shared memory, and the way for reports.
  int given[2];
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof given)];
  struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof control};
  // A process that slept here would be taken to have done its work.
  long size;
  while ((size = REAL(syscall)(SYS_recvmsg, executor, &message, MSG_DONTWAIT)) < 0 && errno == EAGAIN)
    REAL(syscall)(SYS_sched_yield);
  REAL(syscall)(SYS_close, executor);
  if (size <= 0 || message.msg_controllen != sizeof control)
    return;
  swk_copy(given, CMSG_DATA((struct cmsghdr *)control), sizeof given);
  for (int fd = SWK_DESCRIPTOR; fd <= SWK_LAST_DESCRIPTOR; fd++)
    REAL(syscall)(SYS_dup3, given[fd != SWK_DESCRIPTOR], fd, 0);
  for (size_t i = 0; i < COUNT(given); i++)
    REAL(syscall)(SYS_close, given[i]);
}
