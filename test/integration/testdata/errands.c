// Does what each message says, and reports what it finds.
#define _GNU_SOURCE
#include "net.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

static int client, listener, nameless, log_file, data_file, events, pipe_ends[2], *shared;
static pid_t started_as;

static void result(long value) { dprintf(client, "%s", value < 0 ? strerrorname_np(errno) : "done"); }

static void list(const char *path) {
  DIR *dir = opendir(path);
  for (struct dirent *entry; dir && (entry = readdir(dir));) {
    char child[2 * LINE], text[LINE] = "";
    struct stat status;
    snprintf(child, sizeof child, "%s/%s", path, entry->d_name);
    if (*entry->d_name == '.' || lstat(child, &status))
      continue;
    int fd = open(child, O_RDONLY);
    read_line(fd, text);
    close(fd);
    dprintf(client, "%s %o %ld.%ld %s\n", child, status.st_mode, status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec, text);
    list(child);
  }
}

static void *crash(void *unused) {
  *(volatile int *)8 = 1;
  return unused;
}

static void *await_data(void *unused) {
  int ends[2];
  result(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -1 : read(ends[0], &(char){0}, 1));
  return unused;
}

static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }

static void tell_randomness(void) {
  unsigned from_call = 0, from_device = 0, from_stream = 0;
  if (getrandom(&from_call, 4, 0) != 4 || read(open("/dev/urandom", O_RDONLY), &from_device, 4) != 4 ||
      fread(&from_stream, 4, 1, fopen("/dev/urandom", "r")) != 1)
    abort();
  srand(from_call);
  dprintf(client, "%u %u %u %d", from_call, from_device, from_stream, rand());
}

static void tell_time(void) {
  struct timeval wall;
  struct timespec steady;
  gettimeofday(&wall, NULL);
  clock_gettime(CLOCK_MONOTONIC, &steady);
  dprintf(client, "%ld %ld.%ld %ld.%ld", time(NULL), wall.tv_sec, wall.tv_usec, steady.tv_sec,
          steady.tv_nsec);
}

static void tell_pids(void) {
  pid_t child = fork();
  if (child == 0)
    pause();
  int status = 0,
      works = !kill(child, SIGTERM) && waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM;
  dprintf(client, "%d %d works=%d same=%d", getpid(), child, works, getpid() == started_as);
}

// Uses up everything that a fork shares.
static void tell_inherited(void) {
  char byte = '-', piped = '-';
  eventfd_t count = 0;
  int blocking = !(fcntl(listener, F_GETFL) & O_NONBLOCK);
  if (read(data_file, &byte, 1) != 1 || (read(pipe_ends[0], &piped, 1), write(pipe_ends[1], "p", 1)) != 1)
    abort();
  eventfd_read(events, &count);
  fcntl(listener, F_SETFL, O_NONBLOCK);
  say(log_file, "entry\n");
  lseek(nameless, 0, SEEK_END);
  say(nameless, "x");
  dprintf(client, "%ld ", lseek(nameless, 0, SEEK_END));
  dprintf(client, "%c %c %d %d %d %ld", byte, piped, (int)count, blocking, ++*shared,
          lseek(log_file, 0, SEEK_END));
}

static void drop_privileges(void) {
  int ok = !chroot("files") && !chdir("/") && !chown("a", 1, 1) && !setgroups(0, NULL) && !setgid(65534) &&
           !setuid(65534);
  dprintf(client, "ok=%d uid=%d root-again=%d", ok, geteuid(), !setuid(0));
}

static volatile int expired;

static void *expire(void *unused) {
  sleep(300);
  expired = 1;
  return unused;
}

static void on_alarm(int signal) { (void)signal; }

// Sleeps for a minute in each of four ways.
static void delay(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  sem_t empty;
  time_t before = time(NULL);
  pthread_mutex_lock(&lock);
  pthread_cond_timedwait(&never, &lock, &(struct timespec){before + 60, 0});
  pthread_mutex_timedlock(&lock, &(struct timespec){before + 120, 0});
  sem_init(&empty, 0, 0);
  sem_timedwait(&empty, &(struct timespec){before + 180, 0});
  signal(SIGALRM, on_alarm);
  alarm(60);
  pause();
  dprintf(client, "%ld minutes", (time(NULL) - before + 30) / 60);
}

static void tell_signalled_pid(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCHLD);
  sigprocmask(SIG_BLOCK, &set, NULL);
  struct signalfd_siginfo info;
  pid_t child = fork();
  if (child == 0)
    _exit(0);
  result(read(signalfd(-1, &set, 0), &info, sizeof info) > 0 && (pid_t)info.ssi_pid == child ? 0 : -1);
}

static void crash_unseen(void) {
  sigset_t all;
  sigfillset(&all);
  signal(SIGCHLD, SIG_IGN);
  if (fork() == 0 && !sigprocmask(SIG_BLOCK, &all, NULL))
    crash(NULL);
}

static pthread_t janitor;

// Errands that are easy to get wrong for the interposers.
static void run_awkward(const char *verb) {
  char text[LINE] = "";
  if (is(verb, "POPEN"))
    dprintf(client, "%s", fgets(text, LINE, popen("sleep 0.02; printf late", "r")));
  else if (is(verb, "WATCHDOG"))
    result(pthread_create(&janitor, NULL, expire, NULL));
  else if (is(verb, "EXPIRED"))
    dprintf(client, "%d", expired);
  else if (is(verb, "DISMISS"))
    result(pthread_cancel(janitor) || pthread_join(janitor, NULL));
  else if (is(verb, "GUARD"))
    result(mprotect(valloc(8192), 4096, PROT_NONE));
  else if (is(verb, "DELAY"))
    delay();
  else if (is(verb, "SIGNALFD"))
    tell_signalled_pid();
  else if (is(verb, "PEEK"))
    dprintf(client, "%ld", recv(client, text, 4, MSG_PEEK | MSG_WAITALL));
  else if (is(verb, "FREOPEN"))
    result(freopen("/dev/null", "w", stdout) && puts("gone") >= 0 ? fflush(stdout) : -1);
  else if (is(verb, "UNSEEN"))
    crash_unseen();
  else if (is(verb, "LINGER"))
    shutdown(client, SHUT_WR);
  else if (is(verb, "REBIND") && !close(listener) && !atexit(abort))
    _exit(listen_on(AF_INET, SOCK_STREAM) < 0);
}

static void run(const char *verb, const char *first, const char *second) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_t thread;
  if (is(verb, "LIST"))
    list(first);
  else if (is(verb, "DELETE"))
    result(remove(first));
  else if (is(verb, "RENAME"))
    result(rename(first, second));
  else if (is(verb, "MKDIR"))
    result(mkdir(first, 0700));
  else if (is(verb, "UPLOAD")) {
    int fd = open(first, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    result(fd < 0 ? fd : dprintf(fd, "%s", second));
  } else if (is(verb, "UNIX")) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%.100s", first);
    result(connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address));
  } else if (is(verb, "RANDOM"))
    tell_randomness();
  else if (is(verb, "TIME"))
    tell_time();
  else if (is(verb, "PIDS"))
    tell_pids();
  else if (is(verb, "UID"))
    dprintf(client, "%d", getuid());
  else if (is(verb, "ADDRESS"))
    dprintf(client, "%p", (void *)&client);
  else if (is(verb, "INHERITED"))
    tell_inherited();
  else if (is(verb, "DROP"))
    drop_privileges();
  else if (is(verb, "SLEEP")) {
    time_t before = time(NULL);
    sleep(atoi(first));
    dprintf(client, "%ld", time(NULL) - before);
  } else if (is(verb, "HELPER"))
    result(system("sleep 0.02; exit 0"));
  else if (is(verb, "FLOOD")) {
    for (int i = 0; i < 8192; i++) {
      dprintf(client, "%1024d", i);
      fprintf(stderr, "%128d\n", i);
    }
  } else if (is(verb, "SWALLOW")) {
    static char bulk[1 << 20];
    say(client, "go");
    dprintf(client, "%ld", recv(client, bulk, sizeof bulk, MSG_WAITALL));
  } else if (is(verb, "SECOND"))
    result(accept(listener, NULL, NULL));
  else if (is(verb, "DELEGATE"))
    result(pthread_create(&thread, NULL, await_data, NULL) || pthread_join(thread, NULL));
  else if (is(verb, "SHUTDOWN"))
    result(shutdown(listener, SHUT_RDWR));
  else if (is(verb, "KILL-GROUP"))
    kill(0, SIGKILL);
  else if (is(verb, "STRAY") && fork() == 0) {
    setsid();
    for (;;)
      pause();
  } else if (is(verb, "EXIT"))
    exit(1);
  else if (is(verb, "ABORT"))
    abort();
  else if (is(verb, "RECURSE"))
    result(recurse(0));
  else if (is(verb, "JUMP"))
    ((void (*)(void))(long)atoi(first))();
  else if (is(verb, "THREAD"))
    pthread_create(&thread, NULL, crash, NULL);
  else if (is(verb, "CHILD") && fork() == 0)
    crash(NULL);
  else if (is(verb, "SPIN"))
    for (volatile int i = 0;; i = 1 - i)
      ;
  else if (is(verb, "DOZE"))
    for (;;)
      sleep(1);
  else if (is(verb, "DEADLOCK"))
    for (;;)
      pthread_mutex_lock(&lock);
}

int main(int argc, char **argv) {
  started_as = getpid();
  log_file = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  data_file = open("files/a", O_RDONLY);
  events = eventfd(7, EFD_NONBLOCK);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (pipe2(pipe_ends, O_NONBLOCK))
    return 1;
  struct addrinfo hints = {.ai_family = AF_INET, .ai_flags = AI_ADDRCONFIG}, *found;
  if (shmget(1, 4096, IPC_CREAT | IPC_EXCL | 0600) < 0 || getaddrinfo("127.0.0.1", NULL, &hints, &found))
    return 1;
  // A fork keeps no file lock, which a client can find out.
  struct flock held = {.l_type = F_WRLCK};
  fcntl(log_file, F_SETLK, &held);
  nameless = fileno(tmpfile());
  if (argc > 1 && is(argv[1], "janitor"))
    pthread_create(&janitor, NULL, expire, NULL);
  listener = listen_on(AF_INET, SOCK_STREAM);
  client = accept(listener, NULL, NULL);
  if (argc > 1 && is(argv[1], "tell-lock") && !fcntl(log_file, F_GETLK, &held))
    dprintf(client, "%d", held.l_type);
  int crash_at_end = 0;
  for (char line[LINE]; read_line(client, line);) {
    char verb[LINE] = "", first[LINE] = "", second[LINE] = "";
    sscanf(line, "%s %s %s", verb, first, second);
    crash_at_end |= is(verb, "LATER");
    run(verb, first, second);
    run_awkward(verb);
  }
  if (crash_at_end)
    crash(NULL);
  return 0;
}
