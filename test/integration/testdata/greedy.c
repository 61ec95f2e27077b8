// Takes too much memory or too many processes, in the way that each message names. Every runaway ends by
// itself. Built with -DFOREIGN and without the runtime, it is a program that does nothing but fork.
#define _GNU_SOURCE
#include "net.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define APART static __attribute__((noinline))

// At most 2^DOUBLINGS processes live at once.
enum { MIB = 1 << 20, MOST_MIB = 400, DOUBLINGS = 11, MOST = 1 << DOUBLINGS, LIFETIME = 60 };

APART void doubles(void) {
  pid_t first = getpid();
  for (int i = 0; i < DOUBLINGS; i++)
    fork();
  if (getpid() == first)
    return;
  alarm(LIFETIME);
  pause();
}

#ifdef FOREIGN
int main(void) {
  doubles();
  wait(NULL);
}
#else
static char chunk[MIB], *reserved;
static const char *foreign;

static char *shared(size_t size, int fd) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

APART void maps(void) {
  for (int i = 0; i < MOST_MIB; i++)
    memset(shared(MIB, -1), 1, MIB);
}

APART void touches(void) { memset(reserved, 1, MOST_MIB / 2 * MIB); }

APART void writes(int fd) {
  for (int i = 0; i < MOST_MIB; i++)
    write(fd, chunk, MIB);
  close(fd);
}

APART void stores(void) { writes(open("/tmp", O_TMPFILE | O_WRONLY, 0600)); }

APART void buffers(void) { writes(memfd_create("buffer", 0)); }

// Each page is in a file and in a mapping, and all of them together are below the limit.
APART void modest(int fd) {
  enum { SIZE = 100 * MIB };
  ftruncate(fd, SIZE);
  munmap(memset(shared(SIZE, fd), 1, SIZE), SIZE);
  close(fd);
}

APART void abandons(void) {
  for (int i = 0; i < MOST; i++)
    if (!fork())
      _exit(0);
}

APART void reaps(void) {
  for (int i = 0; i < MOST * 5 / 8; i++)
    if (fork())
      wait(NULL);
    else
      _exit(0);
}

static void *idle(void *unused) { return pause(), unused; }

APART void spawns(void) {
  pthread_t thread;
  for (int i = 0; i < MOST; i++)
    pthread_create(&thread, NULL, idle, NULL);
}

// The pages of a file are not the server's. It then works for long enough to be measured.
APART void reads(void) {
  int fd = open("/bin/bash", O_RDONLY);
  for (int i = 0; i < 2 * MOST_MIB; i++)
    mmap(NULL, MIB / 2, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
  for (volatile int i = 0; i < 10 * MIB; i++)
    ;
}

APART void runs(void) { system(foreign); }

int main(int argc, char **argv) {
  foreign = argv[argc - 1];
  reserved = mmap(NULL, MOST_MIB * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static const struct {
    const char *name;
    void (*run)(void);
  } verbs[] = {{"MAPS", maps},       {"TOUCHES", touches}, {"STORES", stores},
               {"BUFFERS", buffers}, {"DOUBLES", doubles}, {"ABANDONS", abandons},
               {"REAPS", reaps},     {"SPAWNS", spawns},   {"RUNS", runs},
               {"READS", reads}};
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line); say(client, "ok\n")) {
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
      if (is(line, verbs[i].name))
        verbs[i].run();
    if (is(line, "MODEST")) {
      modest(open("/tmp", O_TMPFILE | O_RDWR, 0600));
      modest(memfd_create("buffer", 0));
    }
  }
  return 0;
}
#endif
