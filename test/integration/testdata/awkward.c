// Has a message for each way in which a faster reset can be wrong, or of no use.
#define _GNU_SOURCE
#include "net.h"
#include <fcntl.h>
#include <linux/tcp.h>
#include <sys/syscall.h>

static int file, messages, exposed, stained;

// No loop puts back a segment register.
static int stain(int value) {
  int old = 0;
#ifdef __x86_64__
  __asm__ volatile("mov %%es, %0" : "=r"(old));
  if (value)
    __asm__ volatile("mov %%ss, %0\n mov %0, %%es" : "+r"(value));
#endif
  return old;
}

static int act(int client, const char *verb) {
  if (stain(0) && !stained)
    abort();
  if (is(verb, "STAIN")) {
    stain(stained = 1);
  } else if (is(verb, "COUNT")) {
    // A loop's messages never pass the kernel.
    struct tcp_info info;
    getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    exposed = (int)info.tcpi_data_segs_in >= messages;
  } else if (is(verb, "LOCK")) {
    // To a fork, the lock is another process's.
    struct flock lock = {.l_type = F_WRLCK};
    exposed = !fcntl(file, F_GETLK, &lock) && lock.l_type == F_UNLCK;
  } else if (is(verb, "CALL")) {
    syscall(SYS_swapoff, NULL);
  } else if (exposed && !is(verb, "PASS")) {
    *(volatile int *)(long)is(verb, "PASS") = 1;
  }
  return exposed;
}

int main(void) {
  file = open("lock", O_RDWR | O_CREAT, 0600);
  fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
  for (int listener = listen_on(AF_INET, SOCK_STREAM), client;; close(client)) {
    client = accept(listener, NULL, NULL);
    for (char line[LINE]; read_line(client, line);) {
      messages++;
      dprintf(client, "%d\n", act(client, line));
    }
  }
}
