// Each message names some of what servers commonly ask of libc, whose system calls change between its versions.
#define _GNU_SOURCE
#include "net.h"
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>

#define CHECK(condition)                                                                                     \
  if (!(condition))                                                                                          \
  fprintf(stderr, "line %d\n", __LINE__), abort()

// What glibc 2.42 and later ask for isatty and tcsetattr. The kernel's header for them clashes with libc's.
#define GET_TERMIOS2 _IOR('T', 0x2A, char[44])
#define SET_TERMIOS2 _IOW('T', 0x2B, char[44])

static void terminal(int client) {
  static struct termios settings;
  int null = open("/dev/null", O_RDWR);
  const int fds[] = {client, STDERR_FILENO, null};
  for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) {
    CHECK(!isatty(fds[i]) && !ttyname(fds[i]) && tcgetattr(fds[i], &settings) && tcgetpgrp(fds[i]) < 0);
    CHECK(tcsetattr(fds[i], TCSANOW, &settings) && tcflush(fds[i], TCIFLUSH));
    CHECK(ioctl(fds[i], GET_TERMIOS2, &settings) && errno == ENOTTY);
    CHECK(ioctl(fds[i], SET_TERMIOS2, &settings) && errno == ENOTTY);
  }
  close(null);
  FILE *log = fopen("/dev/null", "w");
  CHECK(fprintf(log, "descriptor %d\n", client) > 0 && !fclose(log));
}

static void files(void) {
  char name[] = "fileXXXXXX";
  struct stat status;
  glob_t found;
  int fd = mkstemp(name);
  CHECK(fd >= 0 && !fstat(fd, &status) && !close(fd) && !lchmod(name, 0600));
  CHECK(!faccessat(AT_FDCWD, name, R_OK, AT_EACCESS) && !glob("file*", 0, NULL, &found));
  globfree(&found);
  free(realpath(name, NULL));
  CHECK(!unlink(name));
}

static void names(void) {
  struct addrinfo *found;
  CHECK(getpwuid(0) && !getaddrinfo("127.0.0.1", "80", NULL, &found));
  freeaddrinfo(found);
  CHECK(localtime(&(time_t){time(NULL)}) && sysconf(_SC_NPROCESSORS_ONLN) > 0);
}

static void memory(void) {
  for (size_t size = 16; size <= 1 << 20; size *= 16) {
    char *volatile block = realloc(calloc(1, size), 2 * size);
    CHECK(!block[size - 1] && getrandom(block, 16, 0) == 16);
    free(block);
  }
}

static void *idle(void *argument) { return argument; }

static void *recurse(void *depth) {
  volatile char frame[256] = {1};
  return frame[0] ? (char *)recurse((char *)depth + 1) + frame[1] : depth;
}

static void in_thread(void *(*function)(void *)) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, function, NULL) && !pthread_join(thread, NULL));
}

static void serve(int client) {
  for (char line[LINE]; read_line(client, line); say(client, "ok\n"))
    if (is(line, "TERMINAL"))
      terminal(client);
    else if (is(line, "FILES"))
      files();
    else if (is(line, "NAMES"))
      names();
    else if (is(line, "MEMORY"))
      memory();
    else if (is(line, "THREAD"))
      in_thread(idle);
    else if (is(line, "RECURSE"))
      in_thread(recurse);
    else if (is(line, "ABORT"))
      abort();
  close(client);
}

int main(void) {
  for (int listener = listen_on(AF_INET, SOCK_STREAM);;)
    serve(accept(listener, NULL, NULL));
}
