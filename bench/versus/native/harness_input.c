// Splits the input at VERSUS_SEPARATOR, and keeps each of libdesock's reads within one message. The next
// message arrives only when the server waits for it, as over a socket.
#include "harness.h"

#include "messages.h"

WRAPS(recvmsg)
WRAPS(read)
WRAPS(readv)
WRAPS(fdopen)

// LARGEST_INPUT is AFL++'s limit.
enum { LARGEST_INPUT = 1 << 20, MOST_STALLS = 64 };

size_t unread;
static bool stream_ended;
static int stalls;
static char *separator;
static uint64_t *messages;

__attribute__((constructor)) static void prepare(void) {
  separator = strdup(setting("VERSUS_SEPARATOR"));
  messages = open_message_count();
}

void stall(void) {
  if (++stalls > MOST_STALLS)
    end_execution();
}

void next_message(void) {
  static char input[LARGEST_INPUT];
  static ssize_t size = -1, position;
  if (size < 0) {
    begin_execution();
    size = pread(STDIN_FILENO, input, sizeof input, 0);
    if (size < 0) {
      perror("harness: reading the input from stdin");
      _exit(1);
    }
  }
  while (position < size) {
    ssize_t start = position;
    char *end = memmem(input + start, size - start, separator, strlen(separator));
    unread = (end ? end - input : size) - start;
    position += unread + strlen(separator);
    if (unread) {
      lseek(STDIN_FILENO, start, SEEK_SET);
      ++*messages;
      return;
    }
  }
  if (datagrams || stream_ended)
    end_execution();
  stream_ended = true;
}

ssize_t recvmsg(int fd, struct msghdr *header, int flags) {
  if (role_of(fd) != CLIENT)
    return NEXT(recvmsg)(fd, header, flags);
  stall();
  if (!unread && !stream_ended) {
    if (flags & MSG_DONTWAIT || fcntl(fd, F_GETFL) & O_NONBLOCK) {
      errno = EAGAIN;
      return -1;
    }
    next_message();
  }
  struct iovec *wanted = header->msg_iov, parts[header->msg_iovlen + 1];
  size_t left = unread;
  for (size_t i = 0; i < header->msg_iovlen; i++) {
    parts[i] = (struct iovec){wanted[i].iov_base, wanted[i].iov_len < left ? wanted[i].iov_len : left};
    left -= parts[i].iov_len;
  }
  header->msg_iov = parts;
  ssize_t got = NEXT(recvmsg)(fd, header, flags);
  header->msg_iov = wanted;
  header->msg_controllen = 0;
  if (got > 0 && !(flags & MSG_PEEK)) {
    unread = datagrams ? 0 : unread - got;
    stalls = 0;
  }
  return got;
}

ssize_t recvfrom(int fd, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *from_size) {
  struct msghdr header = {
      .msg_name = from.__sockaddr__,
      .msg_namelen = from_size ? *from_size : 0,
      .msg_iov = &(struct iovec){data, size},
      .msg_iovlen = 1,
  };
  ssize_t got = recvmsg(fd, &header, flags);
  if (got >= 0 && from_size)
    *from_size = header.msg_namelen;
  return got;
}

ssize_t recv(int fd, void *data, size_t size, int flags) {
  return recvfrom(fd, data, size, flags, (struct sockaddr *)NULL, NULL);
}

ssize_t read(int fd, void *data, size_t size) {
  return role_of(fd) == CLIENT ? recv(fd, data, size, 0) : NEXT(read)(fd, data, size);
}

ssize_t readv(int fd, const struct iovec *parts, int count) {
  if (role_of(fd) != CLIENT)
    return NEXT(readv)(fd, parts, count);
  return recvmsg(fd, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}, 0);
}

// _FORTIFY_SOURCE calls these, and libc's own would go to the kernel.
ssize_t __read_chk(int fd, void *data, size_t size, size_t room) {
  if (size > room)
    abort();
  return read(fd, data, size);
}

ssize_t __recv_chk(int fd, void *data, size_t size, size_t room, int flags) {
  if (size > room)
    abort();
  return recv(fd, data, size, flags);
}

static ssize_t read_stream(void *fd, char *data, size_t size) { return read((intptr_t)fd, data, size); }
static ssize_t write_stream(void *fd, const char *data, size_t size) {
  return write((intptr_t)fd, data, size);
}
static int close_stream(void *fd) { return close((intptr_t)fd); }

// stdio would go to the kernel too.
FILE *fdopen(int fd, const char *mode) {
  if (role_of(fd) != CLIENT)
    return NEXT(fdopen)(fd, mode);
  return fopencookie((void *)(intptr_t)fd, mode,
                     (cookie_io_functions_t){read_stream, write_stream, NULL, close_stream});
}
