// One protocol, served by threads or processes that work together. The argument picks how. All of them count the
// messages, each in its own way, and abort if an execution has left something behind for the next.
#define _GNU_SOURCE
#include "net.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

// shared is large and mostly unused. Its first two numbers are counted by different processes.
static int asked, answered, stage, status, *shared;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, other = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static char request[LINE], reply[LINE];

static void answer(const char *line, char *out) {
  CHECK(shared[0] == ++answered && ++shared[1] == answered && !shared[4096 * answered]++);
  stage = is(line, "LOGIN") ? 1 : is(line, "MODE") && stage == 1 ? 2 : stage;
  if (is(line, "PUT") && stage == 2)
    *(volatile int *)8 = 1;
  sprintf(out, "%d %d\n", answered, stage);
}

// Returns when the client has left. ask has another thread or process answer.
static void session(int client, void (*ask)(const char *, char *)) {
  say(client, "hello\n");
  for (char line[LINE], out[LINE]; read_line(client, line); say(client, out)) {
    if (is(line, "FAIL"))
      status = 77;
    if (is(line, "TOUCH")) {
      struct stat file;
      CHECK(!close(creat("touched", 0600)) && !stat("touched", &file) && labs(time(NULL) - file.st_mtime) < 2);
      dprintf(client, "%ld ", file.st_mtim.tv_nsec);
    }
    if (is(line, "LEAVE"))
      exit(status);
    CHECK(shared[0]++ == asked++);
    ask(line, out);
  }
  close(client);
}

static void serve(int listener, void (*ask)(const char *, char *)) {
  for (;;) {
    int client = accept(listener, NULL, NULL);
    CHECK(client >= 0);
    session(client, ask);
  }
}

static void start(void *(*function)(void *)) { CHECK(!pthread_create(&(pthread_t){0}, NULL, function, NULL)); }

static int done, set, pending;

static void *pool_worker(void *unused) {
  for (pthread_mutex_lock(&lock);; pthread_cond_wait(&filled, &lock))
    if (pending) {
      pending = 0;
      answer(request, reply);
      eventfd_write(done, 1);
    }
  return unused;
}

static void ask_pool(const char *line, char *out) {
  pthread_mutex_lock(&lock);
  strcpy(request, line);
  pending = 1;
  pthread_cond_signal(&filled);
  pthread_mutex_unlock(&lock);
  eventfd_t count;
  CHECK(epoll_wait(set, &(struct epoll_event){0}, 1, -1) == 1 && !eventfd_read(done, &count) && count == 1);
  strcpy(out, reply);
}

// None of these waits may end, or be seen to be interrupted.
static void *bystander(void *unused) {
  static int number;
  static sem_t never;
  struct timespec later;
  clock_gettime(CLOCK_REALTIME, &later);
  later.tv_sec += 3600;
  sigset_t all;
  sigfillset(&all);
  switch (__sync_fetch_and_add(&number, 1)) {
  case 0:
    sem_timedwait(&never, &later);
    break;
  case 1:
    sigwaitinfo(&all, NULL);
    break;
  case 2:
    pause();
    break;
  default:
    sleep(3600);
  }
  abort();
  return unused;
}

static void pool(int listener) {
  done = eventfd(0, 0), set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, done, &(struct epoll_event){.events = EPOLLIN});
  for (int i = 0; i < 4; i++)
    start(pool_worker), start(bystander);
  serve(listener, ask_pool);
}

static void on_status(int ended) {
  if (WIFEXITED(ended) && WEXITSTATUS(ended) == 77)
    *(volatile int *)16 = 1;
}

static void prefork(int listener) {
  pid_t master = getpid();
  CHECK(!setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){60}, sizeof(int)));
  for (int living = 0, ended;; living--) {
    for (; living < 3; living++)
      if (!fork()) {
        CHECK(getppid() == master);
        serve(listener, answer);
      }
    CHECK(wait(&ended) > 0);
    on_status(ended);
  }
}

static void reap(int signal, siginfo_t *info, void *context) {
  int ended;
  CHECK(signal == SIGCHLD && context && waitpid(info->si_pid, &ended, WNOHANG) == info->si_pid);
  on_status(ended);
}

static void forking(int listener) {
  sigaction(SIGCHLD, &(struct sigaction){.sa_sigaction = reap, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
    if (!fork()) {
      session(client, answer);
      exit(status);
    }
}

static int channel[2];

static void ask_monitor(const char *line, char *out) {
  CHECK(write(channel[1], line, LINE) == LINE && read(channel[1], out, LINE) == LINE);
}

// The monitor answers, and learns from the end of the channel that its child is gone.
static void separated(int listener) {
  signal(SIGCHLD, SIG_IGN);
  int client;
  while ((client = accept(listener, NULL, NULL)) >= 0 && fork())
    close(client);
  signal(SIGCHLD, SIG_DFL);
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
  pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  close(channel[!!child]);
  if (!child) {
    session(client, ask_monitor);
    _exit(status);
  }
  close(client);
  for (char line[LINE], out[LINE] = ""; read(channel[0], line, LINE) == LINE; CHECK(write(channel[0], out, LINE) > 0))
    answer(line, out);
  int ended;
  CHECK(waitpid(child, &ended, 0) == child);
  on_status(ended);
}

static int queue[2];
static pthread_barrier_t both;

// Takes two locks, in the order that it is told.
static void *locker(void *unused) {
  for (char order; read(queue[0], &order, 1) == 1;) {
    pthread_mutex_t *first = order == 'B' ? &other : &lock, *second = order == 'B' || order == 'S' ? &lock : &other;
    pthread_mutex_lock(first);
    if (order == 'A' || order == 'B')
      pthread_barrier_wait(&both);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
  }
  return unused;
}

// Its lock is a semaphore, which the session releases.
static void *gated(void *unused) {
  while (!pthread_mutex_lock(&gate))
    ;
  return unused;
}

static void ask_lockers(const char *line, char *out) {
  const char *orders = is(line, "TWICE") ? "S" : is(line, "CROSS") ? "AB" : "N";
  CHECK(write(queue[1], orders, strlen(orders)) > 0);
  pthread_mutex_unlock(&gate);
  answer(line, out);
}

static void locking(int listener) {
  CHECK(!pipe(queue) && !pthread_barrier_init(&both, NULL, 2));
  start(locker), start(locker), start(gated);
  serve(listener, ask_lockers);
}

// Waits only for the next client, and looks for a message whenever that times out.
static void polling(int listener) {
  for (int client, size;; close(client)) {
    say(client = accept(listener, NULL, NULL), "hello\n");
    for (char line[LINE], out[LINE]; (size = recv(client, line, LINE, MSG_DONTWAIT | MSG_PEEK));)
      if (size < 0)
        poll(&(struct pollfd){listener, POLLIN, 0}, 1, 20);
      else if (!memchr(line, '\n', size))
        CHECK(recv(client, line, size, 0) == size);
      else if (read_line(client, line))
        shared[0]++, answer(line, out), say(client, out);
  }
}

static sem_t wanted;
static int handed;

// Answers a message, and then gives the client back to a set that is already being waited on.
static void *rearm(void *unused) {
  for (char line[LINE], out[LINE]; !sem_wait(&wanted) && read_line(handed, line);) {
    shared[0]++, answer(line, out);
    poll(&(struct pollfd){-1, 0, 0}, 1, 1);
    CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, handed, &(struct epoll_event){.events = EPOLLIN}));
    say(handed, out);
  }
  close(handed);
  return unused;
}

static void handing(int listener) {
  set = epoll_create1(0);
  CHECK(!sem_init(&wanted, 0, 0));
  start(rearm);
  say(handed = accept(listener, NULL, NULL), "hello\n");
  CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, handed, &(struct epoll_event){.events = EPOLLIN}));
  while (epoll_wait(set, &(struct epoll_event){0}, 1, -1) == 1)
    CHECK(!epoll_ctl(set, EPOLL_CTL_DEL, handed, NULL) && !sem_post(&wanted));
}

static pthread_spinlock_t libcs;
static int own;

// Gives way while it holds a spin lock: the C library's, or the server's own.
static void hold_spin_lock(void) {
  if (stage)
    while (__sync_lock_test_and_set(&own, 1))
      ;
  else
    pthread_spin_lock(&libcs);
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
  if (own)
    __sync_lock_release(&own);
  else
    pthread_spin_unlock(&libcs);
}

static void *contender(void *unused) {
  while (!sem_wait(&wanted))
    hold_spin_lock();
  return unused;
}

static void ask_contending(const char *line, char *out) {
  answer(line, out);
  sem_post(&wanted);
  hold_spin_lock();
}

static void contending(int listener) {
  CHECK(!sem_init(&wanted, 0, 0) && !pthread_spin_init(&libcs, 0));
  start(contender);
  serve(listener, ask_contending);
}

static void *spin(void *unused) {
  for (;;)
    if (*(volatile int *)&stage)
      for (volatile int forever = 1; forever;)
        ;
    else
      usleep(1000);
  return unused;
}

// A thread that has nothing to do with the client goes wrong after a login.
static void spinning(int listener) {
  start(spin);
  serve(listener, answer);
}

// Once a message has been answered, each new worker ends at once.
static void restarting(int listener) {
  for (;; wait(NULL))
    if (!fork()) {
      if (!shared[1])
        session(accept(listener, NULL, NULL), answer);
      exit(0);
    }
}

int main(int argc, char **argv) {
  shared = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON | MAP_NORESERVE, -1, 0);
  int listener = listen_on(AF_INET, SOCK_STREAM);
  CHECK(argc == 2);
  static const struct {
    const char *name;
    void (*serve)(int);
  } forms[] = {{"pool", pool},       {"prefork", prefork},   {"forking", forking},      {"separated", separated},
               {"locking", locking}, {"spinning", spinning}, {"restarting", restarting}, {"polling", polling},
               {"contending", contending}, {"handing", handing}};
  for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
    if (is(argv[1], forms[i].name))
      forms[i].serve(listener), exit(0);
  serve(listener, answer);
}
