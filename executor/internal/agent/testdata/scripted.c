// A server whose behaviour is scripted by its input: each byte that it reads is one instruction.
//
//   scripted tcp|udp main|thread|process block|timeout|tick|spin
//
// The second argument says who serves a client, and the third how it waits for the next instruction. A reply
// holds the server's clock and counters, so it also shows which waits have run out.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// libc's own name for write, which no interposer takes.
ssize_t __write(int fd, const void *bytes, size_t size);

// Times are in milliseconds, on either side of contract.ShortWait.
enum { SHORT = 100, LONG = 300, FOREVER = -1 };

static struct sockaddr_in address;
static const char *waiting;
static bool stream, shut;
// The instruction to obey when the client has hung up.
static char last_instruction;
static int client, instructions, wakeups;

static void reply(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char line[64];
  // Each reading of the clock moves it by a microsecond, which is rounded away.
  int size = snprintf(line, sizeof line, "%d %d %ld\n", instructions, wakeups,
                      now.tv_sec % 86400 * 1000 + now.tv_nsec / 10000000 * 10);
  if (!shut)
    sendto(client, line, size, MSG_NOSIGNAL, (struct sockaddr *)&address, sizeof address);
}

static void sleep_for(int time) { usleep(time * 1000); }

// Waits for a pipe or a socket on which nothing ever comes.
static void await_silent(bool socket, int time) {
  int ends[2];
  if (socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends))
    abort();
  poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, time);
  close(ends[0]);
  close(ends[1]);
}

// Waits for a condition that is never signalled.
static void await_condition(int time) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_nsec += time * 1000000L;
  end.tv_sec += end.tv_nsec / 1000000000;
  end.tv_nsec %= 1000000000;
  pthread_mutex_lock(&lock);
  if (time == FOREVER)
    pthread_cond_wait(&never, &lock);
  else
    pthread_cond_timedwait(&never, &lock, &end);
}

// Takes an upload on a port of its own, as passive FTP does.
static void transfer(void) {
  struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&any_port, sizeof any_port) || listen(listener, 1))
    abort();
  int data = accept(listener, NULL, NULL);
  for (char byte; read(data, &byte, 1) > 0;)
    wakeups++;
  close(data);
  close(listener);
}

// A worker does nothing that can be seen before its first wait, so only the clock can be in a race.
static void *work(void *instruction) {
  switch ((long)instruction) {
  case '1':
    sleep_for(SHORT);
    break;
  case '2':
  case 'J':
    sleep_for(LONG);
    break;
  case '3':
    sleep_for(SHORT);
    sleep_for(LONG);
    break;
  case '4':
    for (int i = 0; i < 3; i++)
      await_silent(false, SHORT);
    break;
  case '5': // A timer.
    for (;; wakeups++)
      sleep_for(SHORT);
  case '6': // A watchdog.
    for (int i = 0; i < 6; i++, wakeups++)
      sleep_for(LONG + 100);
    abort();
    break;
  case '7': // Housekeeping, which starts with a short pause.
    for (sleep_for(SHORT);; wakeups++)
      sleep_for(LONG + 400);
  case '9': // A long answer that ends badly.
    sleep_for(SHORT);
    for (int part = 0; part < 10; part++) {
      reply();
      // The runtime skips the first 64 sleeps after a reply by itself.
      for (int i = 0; i < 65; i++)
        sleep_for(10);
    }
    abort();
  case 'U': // The same, in a way that the runtime does not see.
    for (int part = 0; part < 10; part++) {
      sleep_for(SHORT);
      __write(client, "\n", 1);
    }
    abort();
  case 'E': // An answer without end.
    for (;; wakeups++) {
      sleep_for(SHORT);
      __write(client, "\n", 1);
    }
  case '8':
  case 'D':
    await_silent(true, FOREVER);
  }
  reply();
  return NULL;
}

// Returns whether to go on reading.
static bool obey(char instruction) {
  pthread_t worker;
  instructions++;
  switch (instruction) {
  case 'r':
    reply();
    break;
  case 's':
  case 'S':
    sleep_for(instruction == 's' ? SHORT : LONG);
    break;
  case 'z': // The runtime skips a reader's sleeps at once, but not those that follow a time-out.
    await_condition(SHORT);
    sleep_for(SHORT);
    sleep_for(LONG);
    break;
  case 'w':
  case 'W':
    await_silent(false, instruction == 'w' ? SHORT : LONG);
    break;
  case 'm':
    for (int i = 0; i < 10; i++, wakeups++)
      await_silent(true, LONG);
    break;
  case 'b':
    await_silent(false, FOREVER);
    break;
  case 't':
    for (int i = 0; i < 10; i++)
      await_condition(LONG / 2);
    break;
  case 'l':
    await_condition(FOREVER);
    break;
  case 'o':
    transfer();
    break;
  case 'h':
    shut = stream && !shutdown(client, SHUT_WR);
    break;
  case 'c':
    return !stream;
  case 'e':
    exit(0);
  case 'x':
    abort();
    break;
  case 'X':
    last_instruction = 'x';
    break;
  case 'Y':
    last_instruction = '9';
    break;
  case '1' ... '9':
  case 'U':
  case 'E':
  case 'J':
  case 'D':
    pthread_create(&worker, NULL, work, (void *)(long)instruction);
    if (instruction == 'J' || instruction == 'D')
      pthread_join(worker, NULL);
  }
  return true;
}

// A stream is read one byte at a time, so a server that stops leaves the rest of its message unread.
static ssize_t receive(char *script, size_t room) {
  bool spins = !strcmp(waiting, "spin");
  int timeout = !strcmp(waiting, "tick") ? SHORT : 10 * LONG;
  while (*waiting == 't' && !poll(&(struct pollfd){client, POLLIN, 0}, 1, timeout))
    wakeups++;
  for (;; sleep_for(LONG)) {
    socklen_t size = sizeof address;
    ssize_t count = recvfrom(client, script, stream ? 1 : room, spins ? MSG_DONTWAIT : 0,
                             stream ? NULL : (struct sockaddr *)&address, stream ? NULL : &size);
    if (count >= 0 || !spins)
      return count;
  }
}

static void *serve(void *unused) {
  char script[16];
  for (bool reads = true; reads;) {
    ssize_t count = receive(script, sizeof script);
    reads = count > 0;
    for (ssize_t i = 0; i < count; i++)
      reads = obey(script[i]);
  }
  obey(last_instruction);
  if (last_instruction)
    await_silent(false, FOREVER);
  shut = true;
  close(client);
  return unused;
}

int main(int argc, char **argv) {
  address = (struct sockaddr_in){AF_INET, htons(2200), {htonl(INADDR_LOOPBACK)}, {0}};
  stream = !strcmp(argv[1], "tcp");
  waiting = argv[argc - 1];
  int fd = client = socket(AF_INET, stream ? SOCK_STREAM : SOCK_DGRAM, 0);
  if (bind(fd, (struct sockaddr *)&address, sizeof address) || (stream && listen(fd, 1)))
    return 1;
  if (!stream)
    serve(NULL);
  for (pthread_t thread; (client = accept(fd, NULL, NULL)) >= 0;) {
    if (!strcmp(argv[2], "main")) {
      serve(NULL);
    } else if (!strcmp(argv[2], "thread")) {
      pthread_create(&thread, NULL, serve, NULL);
    } else if (fork()) {
      close(client);
    } else {
      serve(NULL);
      exit(0);
    }
  }
}
