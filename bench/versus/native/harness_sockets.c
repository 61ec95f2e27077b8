// Gives libdesock the socket at the subject's address and no other, with one client.
#include "harness.h"

#include <netinet/in.h>
#include <sys/syscall.h>

WRAPS(bind)
WRAPS(accept4)
WRAPS(getsockname)
WRAPS(dup)
WRAPS(dup2)
WRAPS(dup3)
WRAPS(close)

// AFL++ talks to its fork server on this descriptor and the next.
enum { FORK_SERVER = 198 };

bool datagrams, accepted;
static in_port_t port;
static unsigned char roles[MOST_DESCRIPTORS];

__attribute__((constructor)) static void read_address(void) {
  datagrams = !strcmp(setting("VERSUS_NETWORK"), "udp");
  port = htons(atoi(setting("VERSUS_PORT")));
}

enum role role_of(int fd) { return fd >= 0 && fd < MOST_DESCRIPTORS ? roles[fd] : OTHER; }

static int assign(int fd, enum role role) {
  if (fd >= 0 && fd < MOST_DESCRIPTORS && roles[fd] != role) {
    roles[fd] = role;
    forget_events(fd);
  }
  return fd;
}

// The port is at the same place in the addresses of IPv4 and IPv6.
static in_port_t *port_of(void *address) { return &((struct sockaddr_in *)address)->sin_port; }

int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t size) {
  static bool bound;
  struct sockaddr_storage address = {0};
  memcpy(&address, given.__sockaddr__, size < sizeof address ? size : sizeof address);
  if (!executing && (address.ss_family == AF_INET || address.ss_family == AF_INET6)) {
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (!bound && *port_of(&address) == port && (type == SOCK_DGRAM) == datagrams) {
      bound = true;
      return NEXT(bind)(assign(fd, datagrams ? CLIENT : LISTENER), given, size);
    }
    // The CmpLog build runs beside this one, and wants the same ports.
    *port_of(&address) = 0;
  }
  return syscall(SYS_bind, fd, &address, size);
}

int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags) {
  static bool blocks;
  if (role_of(fd) != LISTENER) {
    // No one opens a second connection, such as FTP's for data.
    if (executing && !(fcntl(fd, F_GETFL) & O_NONBLOCK) && !poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0))
      end_execution();
    return NEXT(accept4)(fd, address, size, flags);
  }
  if (accepted) {
    if (blocks)
      end_execution();
    errno = EAGAIN;
    return -1;
  }
  accepted = true;
  blocks = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
  int client = NEXT(accept4)(fd, address, size, flags);
  // libdesock ignores the flags.
  fcntl(client, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0);
  return assign(client, CLIENT);
}

int accept(int fd, __SOCKADDR_ARG address, socklen_t *size) { return accept4(fd, address, size, 0); }

// A server may choose its virtual host by the port, which libdesock makes up.
int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *size) {
  int failed = NEXT(getsockname)(fd, address, size);
  if (!failed && role_of(fd) != OTHER)
    *port_of(address.__sockaddr__) = port;
  return failed;
}

int dup(int fd) { return assign(NEXT(dup)(fd), role_of(fd)); }
int dup2(int fd, int copy) { return assign(NEXT(dup2)(fd, copy), role_of(fd)); }
int dup3(int fd, int copy, int flags) { return assign(NEXT(dup3)(fd, copy, flags), role_of(fd)); }

int close(int fd) {
  if (!executing && (fd == FORK_SERVER || fd == FORK_SERVER + 1))
    return 0;
  return NEXT(close)(assign(fd, OTHER));
}
