// The harness is preloaded into the server under AFL++, in front of libdesock. libdesock stands in for the
// socket, and reads stdin. The harness does what is otherwise patched into each server: it defers the fork
// server, hands over one message at a time, and ends the execution when the input is used up.
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

// WRAPS declares that a file calls NEXT(name), the definition in libdesock or else in libc. It is looked up
// at the start, so that no execution pays for that.
#define WRAPS(name)                                                                                          \
  static __typeof__(&name) next_##name;                                                                      \
  __attribute__((constructor)) static void find_##name(void) { next_##name = dlsym(RTLD_NEXT, #name); }
#define NEXT(name) (next_##name ? next_##name : (find_##name(), next_##name))

#pragma GCC visibility push(hidden)

// harness_sockets.c

enum { MOST_DESCRIPTORS = 1024 };
// The bound socket of a datagram server is its CLIENT.
enum role { OTHER, LISTENER, CLIENT };
enum role role_of(int fd);
extern bool datagrams, accepted;

// harness_input.c

// unread is what is left of the message that has arrived.
extern size_t unread;
// next_message lets a message arrive, or after the last one the end of the stream. Beyond that it ends the
// execution.
void next_message(void);
// stall ends the execution if the server has gone round many times without taking any input.
void stall(void);

// harness_process.c

// executing says that this process is a child of the fork server.
extern bool executing;
// begin_execution starts the fork server, unless that is done, and returns in each of its children.
void begin_execution(void);
_Noreturn void end_execution(void);
// setting is the value of an environment variable that the benchmark must have set.
const char *setting(const char *name);

// harness_waits.c

void forget_events(int fd);

#pragma GCC visibility pop
