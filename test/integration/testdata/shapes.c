// One protocol, served in many ways. The argument picks the way.
#define _GNU_SOURCE
#include "net.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

static char role[64], quiet[64];

static const char *answer(const char *line) {
  if (!strncmp(line, "LOGIN", 5)) {
    // Long enough to catch a client that does not wait for the work to end.
    for (volatile int i = 0; i < 300000; i++)
      ;
    sleep(20);
    strcpy(role, "a member in good standing, who may do whatever is asked");
    return "welcome\n";
  }
  if (!strncmp(line, "QUIET", 5)) {
    strcpy(quiet, "SOMETHING CHANGED, AND NO REPLY GAVE IT AWAY: 0123456789");
    return "";
  }
  if (!strncmp(line, "CRASH", 5))
    *(volatile int *)8 = 1;
  return *quiet ? "quiet\n" : *role ? "member\n" : "guest\n";
}

static int exchange(int client) {
  char line[LINE];
  if (!read_line(client, line))
    return 0;
  say(client, answer(line));
  return 1;
}

static void *session(void *client) {
  say((long)client, "hello\n");
  while (exchange((long)client))
    ;
  close((long)client);
  return NULL;
}

static long next_client(int listener) {
  int client;
  while ((client = accept(listener, NULL, NULL)) < 0)
    if (errno != EINTR)
      exit(1);
  return client;
}

static int greeted_client(int listener) {
  int client = next_client(listener);
  say(client, "hello\n");
  return client;
}

static void start(void *(*function)(void *), long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, (void *)argument);
  pthread_detach(thread);
}

static void blocking(int listener) {
  for (;;)
    session((void *)next_client(listener));
}

static void reap(int signal) {
  (void)signal;
  while (waitpid(-1, NULL, WNOHANG) > 0)
    ;
}

static void hide_crash(int signal) { _exit(signal); }

static void forking(int listener) {
  signal(SIGCHLD, reap);
  for (;;) {
    long client = next_client(listener);
    if (fork() == 0) {
      signal(SIGSEGV, hide_crash);
      session((void *)client);
      exit(0);
    }
    close(client);
  }
}

static void threaded(int listener) {
  for (;;)
    start(session, next_client(listener));
}

static void preforked(int listener) {
  for (int i = 0; i < 3; i++)
    if (fork() == 0)
      blocking(listener);
  while (wait(NULL) > 0)
    ;
}

static void daemonised(int listener) {
  if (daemon(1, 1))
    exit(1);
  for (int fd = listener + 1; fd < 1024; fd++)
    close(fd);
  blocking(listener);
}

static void with_select(int listener) {
  for (int client = -1;;) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(listener, &set);
    if (client >= 0)
      FD_SET(client, &set);
    if (select(FD_SETSIZE, &set, NULL, NULL, &(struct timeval){30, 0}) == 0)
      abort();
    if (FD_ISSET(listener, &set))
      client = greeted_client(listener);
    else if (!exchange(client))
      client = -1;
  }
}

// Asks whether it may write, too, so poll never blocks.
static void with_busy_poll(int listener) {
  for (struct pollfd fds[] = {{listener, POLLIN, 0}, {-1, POLLIN | POLLOUT, 0}}; poll(fds, 2, -1);) {
    if (fds[0].revents)
      fds[1].fd = greeted_client(listener);
    else if ((fds[1].revents & POLLIN) && !exchange(fds[1].fd))
      fds[1].fd = -1;
  }
}

static void watch(int set, int fd) {
  epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = fd}});
}

// Takes the listener out of the set, which a forked copy shares.
static void with_epoll(int listener) {
  int set = epoll_create1(0);
  watch(set, listener);
  for (struct epoll_event event; epoll_wait(set, &event, 1, -1);) {
    if (event.data.fd == listener) {
      watch(set, greeted_client(listener));
      epoll_ctl(set, EPOLL_CTL_DEL, listener, NULL);
    } else if (!exchange(event.data.fd)) {
      close(event.data.fd);
    }
  }
}

static struct {
  pthread_mutex_t lock;
  pthread_cond_t filled;
  char line[LINE];
  const char *volatile reply;
  volatile int pending;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};

static void *worker(void *done) {
  pthread_mutex_lock(&queue.lock);
  for (;;) {
    while (!queue.pending)
      pthread_cond_wait(&queue.filled, &queue.lock);
    queue.pending = 0;
    queue.reply = answer(queue.line);
    eventfd_write((long)done, 1);
  }
  return NULL;
}

static void with_pool(int listener) {
  int done = eventfd(0, 0);
  for (int i = 0; i < 3; i++)
    start(worker, done);
  for (struct pollfd fds[] = {{done, POLLIN, 0}, {greeted_client(listener), POLLIN, 0}}; poll(fds, 2, -1);) {
    if (fds[0].revents) {
      eventfd_read(done, &(eventfd_t){0});
      say(fds[1].fd, queue.reply);
      queue.reply = NULL;
    } else if (read_line(fds[1].fd, queue.line)) {
      pthread_mutex_lock(&queue.lock);
      queue.pending = 1;
      pthread_cond_signal(&queue.filled);
      pthread_mutex_unlock(&queue.lock);
    } else {
      return;
    }
  }
}

static void *polling_worker(void *client) {
  for (;; usleep(5000))
    if (queue.pending) {
      queue.pending = 0;
      say((long)client, answer(queue.line));
    }
  return NULL;
}

static void with_polling_worker(int listener) {
  int client = greeted_client(listener);
  start(polling_worker, client);
  while (read_line(client, queue.line))
    queue.pending = 1;
}

static void never_blocking(int listener, int pause) {
  fcntl(listener, F_SETFL, O_NONBLOCK);
  for (int client = -1;; pause && usleep(pause)) {
    int fresh = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fresh >= 0)
      say(client = fresh, "hello\n");
    errno = 0;
    if (client >= 0 && !exchange(client) && errno != EAGAIN)
      return;
  }
}

static void spinning(int listener) { never_blocking(listener, 0); }

static void napping(int listener) { never_blocking(listener, 500000); }

static void *watchdog(void *unused) {
  sleep(60);
  abort();
  return unused;
}

static void *locked_out(void *unused) {
  pthread_mutex_lock(&queue.lock);
  return unused;
}

static void with_bystanders(int listener) {
  pthread_mutex_lock(&queue.lock);
  start(watchdog, 0);
  start(locked_out, 0);
  blocking(listener);
}

static void *accept_clients(void *listener) {
  threaded((long)listener);
  return NULL;
}

// The main thread only waits for its standard input.
static void with_idle_threads(int listener) {
  start(watchdog, 0);
  start(accept_clients, listener);
  getchar();
}

static void with_stdio(int listener) {
  int client = next_client(listener);
  FILE *in = fdopen(client, "r"), *out = fdopen(dup(client), "w");
  fputs("hello\n", out);
  for (char line[LINE]; !fflush(out) && fgets(line, sizeof line, in);)
    fprintf(out, "%s", answer(line));
}

static void handler(void) {
  puts("hello");
  char *line = NULL;
  for (size_t room = 0; !fflush(stdout) && getline(&line, &room, stdin) > 0;)
    printf("%s", answer(line));
}

static void on_standard_streams(int listener) {
  int client = next_client(listener);
  dup2(client, 0);
  dup2(client, 1);
  handler();
}

// Leaves the handler no environment, and does not look at how it ends.
static void through_exec(int listener) {
  signal(SIGCHLD, SIG_IGN);
  for (;;) {
    int client = next_client(listener);
    if (fork() == 0 && dup2(client, 0) == 0 && dup2(client, 1) == 1)
      execle("/proc/self/exe", "shapes", (char *)NULL, (char *[]){NULL});
    close(client);
  }
}

// Answers when a timer says so.
static void timer_driven(int listener) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  char line[LINE];
  for (struct pollfd fds[] = {{timer, POLLIN, 0}, {greeted_client(listener), POLLIN, 0}}; poll(fds, 2, -1);) {
    if (fds[0].revents && read(timer, &(uint64_t){0}, 8) == 8)
      say(fds[1].fd, answer(line));
    else if (read_line(fds[1].fd, line))
      timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 50000000}}, NULL);
    else
      return;
  }
}

// Looks for work every 50 ms, and is never signalled.
static void *batch_worker(void *client) {
  pthread_mutex_lock(&queue.lock);
  for (struct timespec until; !clock_gettime(CLOCK_REALTIME, &until);) {
    until.tv_sec += (until.tv_nsec += 50000000) / 1000000000;
    until.tv_nsec %= 1000000000;
    if (pthread_cond_timedwait(&queue.filled, &queue.lock, &until) == ETIMEDOUT && queue.pending) {
      queue.pending = 0;
      say((long)client, answer(queue.line));
    }
  }
  return NULL;
}

static void batching(int listener) {
  int client = greeted_client(listener);
  start(batch_worker, client);
  while (read_line(client, queue.line))
    queue.pending = 1;
}

static void *one_request(void *client) {
  say((long)client, answer(queue.line));
  return NULL;
}

static void thread_per_request(int listener) {
  for (int client = greeted_client(listener); read_line(client, queue.line);)
    start(one_request, client);
}

static void slow_to_start(int listener) {
  if (system("sleep 1.2") == 0)
    blocking(listener);
}

static void with_vectors(int listener) {
  int client = greeted_client(listener);
  char line[LINE];
  for (struct iovec in[] = {{line, 2}, {line + 2, LINE - 2}}; readv(client, in, 2) > 0;) {
    char *reply = (char *)answer(line);
    if (*reply && writev(client, (struct iovec[]){{reply, 1}, {reply + 1, strlen(reply) - 1}}, 2) < 0)
      return;
  }
}

static void byte_by_byte(int listener) {
  int client = greeted_client(listener);
  char line[LINE];
  for (int n = 0; recv(client, &line[n], 1, MSG_WAITALL) == 1; n = line[n] == '\n' ? 0 : n + 1)
    for (const char *c = line[n] == '\n' ? answer(line) : ""; *c; c++)
      send(client, c, 1, 0);
}

// These two are what the test names in TRACE_CUSTOM_*.
static long raw_receive(int fd, char *line) { return syscall(SYS_read, fd, line, LINE); }

static void raw_send(int fd, const char *text) { syscall(SYS_write, fd, text, strlen(text)); }

static void with_raw_calls(int listener) {
  int client = syscall(SYS_accept4, listener, NULL, NULL, 0);
  raw_send(client, "hello\n");
  for (;;) {
    char line[LINE];
    if (raw_receive(client, line) <= 0)
      return;
    const char *reply = answer(line);
    if (*reply)
      raw_send(client, reply);
  }
}

// Connects the socket, which a forked copy shares.
static void datagrams(int fd) {
  for (char line[LINE];;) {
    struct sockaddr_storage peer;
    struct msghdr message = {&peer, sizeof peer, &(struct iovec){line, LINE}, 1, NULL, 0, 0};
    if (recvmsg(fd, &message, 0) < 0 || connect(fd, (struct sockaddr *)&peer, message.msg_namelen))
      return;
    say(fd, answer(line));
  }
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*serve)(int);
    int family, type;
  } shapes[] = {
#define TCP(name) {#name, name, AF_INET, SOCK_STREAM}
      TCP(blocking),
      TCP(forking),
      TCP(threaded),
      TCP(preforked),
      TCP(daemonised),
      TCP(with_select),
      TCP(with_busy_poll),
      TCP(with_epoll),
      TCP(with_pool),
      TCP(with_polling_worker),
      TCP(spinning),
      TCP(napping),
      TCP(with_bystanders),
      TCP(with_stdio),
      TCP(on_standard_streams),
      TCP(with_vectors),
      TCP(byte_by_byte),
      TCP(with_idle_threads),
      TCP(with_raw_calls),
      TCP(through_exec),
      TCP(timer_driven),
      TCP(batching),
      TCP(thread_per_request),
      TCP(slow_to_start),
      {"tcp6", blocking, AF_INET6, SOCK_STREAM},
      {"udp", datagrams, AF_INET, SOCK_DGRAM},
      {"udp6", datagrams, AF_INET6, SOCK_DGRAM}};
  if (argc == 1)
    handler();
  for (size_t i = 0; argc == 2 && i < sizeof shapes / sizeof *shapes; i++)
    if (is(argv[1], shapes[i].name))
      shapes[i].serve(listen_on(shapes[i].family, shapes[i].type));
  return 0;
}
