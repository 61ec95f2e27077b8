// Keeps one number in every kind of place that a reset has to put back. Each message aborts unless all of
// them agree, and then raises them. The argument says what serves the client: a process, a thread or the main
// one.
#define _GNU_SOURCE
#include "net.h"
#include <fcntl.h>
#include <linux/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { LARGE = 1 << 20, HOUR = 3600 };

#define CHECK(condition)                                                                                     \
  if (!(condition))                                                                                          \
  fprintf(stderr, "line %d\n", __LINE__), abort()

static int global, *heap, *shared, *large, file, journal, ends[2], set, timed, lowest, grown, queued,
    temporary, written, twin, client_twin;
static __thread int local;
static int forked;
static char *bottom;

static int free_descriptor(void) {
  int fd = dup(0);
  close(fd);
  return fd;
}

static void on_signal(int signal) { (void)signal; }

static void check(int client, int stacked) {
  int number = global, odd = number % 2, value = 0;
  CHECK(stacked == number && local == number && *heap == number && *shared == number);
  CHECK(!large || large[LARGE / 8] == number);
  CHECK(lseek(file, 0, SEEK_CUR) == number && free_descriptor() == lowest + odd);
  CHECK(umask(odd ? 0 : 7) == (odd ? 7U : 0U));
  CHECK(!access(odd ? "../mark" : "room", F_OK) && access(odd ? "room" : "mark", F_OK));
  CHECK(signal(SIGUSR1, odd ? SIG_DFL : on_signal) == (odd ? on_signal : SIG_DFL));
  CHECK(!(fcntl(ends[0], F_GETFL) & O_NONBLOCK) == !odd && !(fcntl(twin, F_GETFL) & O_NONBLOCK) == !odd);
  getsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &value, &(socklen_t){sizeof value});
  CHECK(value == odd);
  struct timeval limit;
  CHECK(!getsockopt(client_twin, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit}));
  CHECK(limit.tv_sec == odd * HOUR);
  struct epoll_event event;
  CHECK(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 0) == queued);
  CHECK(epoll_wait(set, &event, 1, 0) == (queued && odd));
}

static void advance(int client) {
  int odd = ++global % 2;
  local = *heap = *shared = global;
  if (large)
    large[LARGE / 8] = global;
  lseek(file, 1, SEEK_CUR);
  say(journal, "a line\n");
  fcntl(ends[0], F_SETFL, odd ? O_NONBLOCK : 0);
  setsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &odd, sizeof odd);
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){odd * HOUR, 0}, sizeof(struct timeval));
  CHECK(!epoll_ctl(set, odd ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, ends[0],
                   &(struct epoll_event){.events = EPOLLIN}));
  CHECK(odd ? !close(open("mark", O_CREAT | O_EXCL, 0600)) && dup(0) == lowest && !chdir("room")
            : !close(lowest) && !chdir("..") && !unlink("mark"));
}

static void *add_one(void *number) {
  CHECK(!local++);
  usleep(1000);
  ++*(int *)number;
  return number;
}

// Pages that the stack has never had must be clean too.
static int descend(int depth) {
  volatile char frame[4000];
  frame[0] = depth;
  return depth ? descend(depth - 1) + frame[0] : 0;
}

static const char *transfer(void) {
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  struct sockaddr_in any = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  CHECK(!bind(listener, (struct sockaddr *)&any, sizeof any) && !listen(listener, 1));
  char line[LINE] = "";
  int second = timed++ < 8 ? accept(listener, NULL, NULL) : -1;
  CHECK(second < 0 || (read_line(second, line) && is(line, "two lines\r") && !close(second)));
  close(listener);
  return "transferred\n";
}

static const char *act(int client, const char *verb) {
  if (is(verb, "FREE")) {
    free(large);
    large = NULL;
  } else if (is(verb, "GROW") && grown++ < 8) {
    // A loop keeps the pages of such blocks, where it gets the same sizes again.
    size_t size = (global % 3 + 1) << 16;
    char *slab = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(!slab[0] && !memcmp(slab, slab + 1, size - 1));
    memset(slab, 1, size);
    CHECK(global % 5 || !munmap(slab, size));
    char *block = calloc(1, 100000), *pages = mmap(NULL, LARGE, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(!block[99999]++ && !pages[0]++);
  } else if (is(verb, "THREAD")) {
    pthread_t threads[2];
    int number = 0;
    for (int i = 0; i < 2; i++)
      CHECK(!pthread_create(&threads[i], NULL, add_one, &number) && !pthread_join(threads[i], NULL));
    CHECK(number == 2);
  } else if (is(verb, "DEEP")) {
    descend(200);
  } else if (is(verb, "QUEUE") && !queued) {
    queued = write(ends[1], "x", 1);
  } else if (is(verb, "TRANSFER")) {
    return transfer();
  } else if (is(verb, "FORK") || is(verb, "EXEC")) {
    // What the child changes of its own is lost, and what it shares is put back.
    int status = 0, back[2];
    CHECK(!pipe(back));
    pid_t parent = getpid(), child = fork();
    if (!child) {
      CHECK(getppid() == parent && shared[2048]++ == forked && setsid() == getpid() && write(back[1], "x", 1) == 1);
      global = -1;
      if (is(verb, "EXEC"))
        execl("/bin/sh", "sh", "-c", "exit 7", NULL);
      _exit(7);
    }
    CHECK(!close(back[1]) && read(back[0], &status, 2) == 1 && !read(back[0], &status, 2) && !close(back[0]));
    CHECK(wait(&status) == child && WEXITSTATUS(status) == 7 && shared[2048] == ++forked && wait(NULL) < 0);
  } else if (is(verb, "CRASH")) {
    *(volatile char *)bottom = 1;
  } else if (is(verb, "SPIN")) {
    for (volatile int forever = 1; forever;)
      ;
  } else if (is(verb, "TEMPORARY")) {
    CHECK(lseek(temporary, 0, SEEK_END) == written++ && write(temporary, "x", 1) == 1);
  } else if (is(verb, "ODD")) {
    // A loop's messages never pass the kernel.
    struct tcp_info info;
    CHECK(!getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) &&
          info.tcpi_data_segs_in > 1);
  }
  return "done\n";
}

static void *session(void *argument) {
  int client = (long)argument;
  twin = dup(ends[0]), client_twin = dup(client);
  lowest = free_descriptor();
  char line[LINE];
  for (volatile int stacked = 0; read_line(client, line); stacked++) {
    check(client, stacked);
    advance(client);
    dprintf(client, "%d %s", global, act(client, line));
  }
  close(client), close(client_twin);
  return NULL;
}

int main(int argc, char **argv) {
  umask(0);
  heap = calloc(1, sizeof *heap);
  large = calloc(1, LARGE);
  shared = mmap(NULL, 4096 * sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
  file = open("/proc/self/exe", O_RDONLY);
  journal = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0600);
  set = epoll_create1(0);
  temporary = memfd_create("temporary", 0);
  CHECK(argc == 2 && !mkdir("room", 0700) && !pipe(ends));
  pthread_t thread;
  for (long listener = listen_on(AF_INET, SOCK_STREAM), client;;)
    if ((client = accept(listener, NULL, NULL)) < 0)
      continue;
    else if (is(argv[1], "thread"))
      pthread_create(&thread, NULL, session, (void *)client);
    else if (is(argv[1], "joined"))
      pthread_create(&thread, NULL, session, (void *)client), pthread_join(thread, NULL);
    else if (is(argv[1], "main"))
      session((void *)client);
    else if (fork())
      close(client);
    else
      exit(session((void *)client) != NULL);
}
