// What the servers of the suite share: their I/O, and the oracle that stands in for it.
//
// A server calls TRUTH with the name of its true state each time before it receives. In the build that is
// fuzzed, that is no code at all. With -DORACLE the same handlers read inputs from stdin, each in a fresh
// process, and the program prints what they replied and the states that they were in.
#pragma once
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void require(bool holds, const char *what) {
  if (!holds) {
    perror(what);
    exit(1);
  }
}

#ifndef ORACLE

#define TRUTH(...) ((void)0)

static inline int open_listener(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(2200)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  require(!bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, 8), "listening");
  return fd;
}

static inline int next_client(int listener) {
  int fd = accept(listener, NULL, NULL);
  require(fd >= 0, "accept");
  return fd;
}

// Its buffer is to be no part of the caller's frame.
__attribute__((noinline)) static void discard_rest(int fd) {
  char rest[4096];
  while (recv(fd, rest, sizeof rest, MSG_DONTWAIT) > 0)
    continue;
}

// Takes one message, and drops what does not fit. Returns 0 at the end.
static inline size_t receive(int fd, void *buffer, size_t room) {
  ssize_t size = recv(fd, buffer, room, 0);
  if (size == (ssize_t)room)
    discard_rest(fd);
  return size > 0 ? size : 0;
}

static inline void transmit(int fd, const void *data, size_t size) { send(fd, data, size, MSG_NOSIGNAL); }

#else

#define TRUTH(...) (printf("state "), printf(__VA_ARGS__), printf("\n"))
// For the arguments of TRUTH: the name of an enumerator, or of a flag's value.
#define NAME(index, ...) (((const char *[]){__VA_ARGS__})[index])

// What is left of the input at hand, in the replayable format.
static unsigned char *input_at, *input_end;

static inline size_t length_at(const unsigned char *p) {
  return p[0] | p[1] << 8 | p[2] << 16 | (size_t)p[3] << 24;
}

static inline int open_listener(void) { return -1; }

// Returns in a new process for each input. On stdin, each follows its length.
static inline int next_client(int listener) {
  (void)listener;
  // A process has one client, whom another thread may still be serving.
  if (input_at)
    pthread_exit(NULL);
  for (unsigned char header[4]; fread(header, sizeof header, 1, stdin);) {
    size_t size = length_at(header);
    unsigned char *input = malloc(size);
    require(input && fread(input, size, 1, stdin), "reading an input");
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
      input_at = input;
      input_end = input + size;
      return open("/dev/null", O_RDWR);
    }
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child, "running an input");
    if (status) {
      fprintf(stderr, "an input ended the server with the wait status %d\n", status);
      exit(1);
    }
    puts("end");
    free(input);
  }
  exit(0);
}

static inline size_t receive(int fd, void *buffer, size_t room) {
  (void)fd;
  if (input_at == input_end)
    return 0;
  size_t size = length_at(input_at), taken = size < room ? size : room;
  memcpy(buffer, input_at + 4, taken);
  input_at += 4 + size;
  return taken;
}

static inline void transmit(int fd, const void *data, size_t size) {
  (void)fd;
  printf("reply ");
  for (size_t i = 0; i < size; i++)
    printf("%02x", ((const unsigned char *)data)[i]);
  printf("\n");
}

#endif

// Takes one message, and leaves its first line as a string. Returns the size of the message, or 0 at the end.
static inline size_t receive_line(int fd, char *line, size_t room) {
  size_t size = receive(fd, line, room - 1);
  line[size] = '\0';
  line[strcspn(line, "\r\n")] = '\0';
  return size;
}

__attribute__((format(printf, 2, 3))) static inline void say(int fd, const char *format, ...) {
  char text[512];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  transmit(fd, text, strlen(text));
}

// Ends the first word of a line, and returns what follows it.
static inline char *split_word(char *line) {
  char *rest = line + strcspn(line, " ");
  if (*rest)
    *rest++ = '\0';
  return rest;
}

static inline bool is(const char *a, const char *b) { return strcasecmp(a, b) == 0; }

// Like strlcpy, it leaves the bytes after the string as they were.
static inline void copy_text(char *to, size_t room, const char *from) {
  size_t size = 0;
  for (; size < room - 1 && from[size]; size++)
    to[size] = from[size];
  to[size] = '\0';
}

static inline uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline uint64_t nonce(void) {
  uint64_t value;
  require(getrandom(&value, sizeof value, 0) == sizeof value, "getrandom");
  return value;
}
