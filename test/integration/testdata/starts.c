// Servers that come to their socket in unusual ways. The first argument picks one. Each numbers its clients in
// the greeting, so that one which nobody sent would show.
#include "net.h"
#include <liburing.h>
#include <pthread.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

enum { SIDE_PORT = 9100 };

static int clients, messages;
static struct io_uring ring;

static void talk(int client) {
  dprintf(client, "client %d\n", ++clients);
  for (char line[LINE]; read_line(client, line);) {
    if (is(line, "CRASH"))
      abort();
    dprintf(client, "%d\n", ++messages);
  }
  close(client);
}

static void *serve(void *listener) {
  for (;;)
    talk(accept((long)listener, NULL, NULL));
}

static void answer_datagrams(int fd) {
  for (char line[LINE];;) {
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    recvfrom(fd, line, sizeof line, 0, (struct sockaddr *)&peer, &size);
    sendto(fd, line, sprintf(line, "%d\n", ++messages), 0, (struct sockaddr *)&peer, size);
  }
}

static void take_over_socket(void) {
  if (sd_listen_fds(1) < 1)
    exit(3);
  if (sd_is_socket(SD_LISTEN_FDS_START, AF_UNSPEC, SOCK_DGRAM, -1))
    answer_datagrams(SD_LISTEN_FDS_START);
  if (sd_is_socket(SD_LISTEN_FDS_START, AF_UNSPEC, SOCK_STREAM, 1))
    serve((void *)SD_LISTEN_FDS_START);
  talk(SD_LISTEN_FDS_START);
  exit(0);
}

static long listen_at(const void *address, socklen_t size, int only_six) {
  int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
  setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only_six, sizeof only_six);
  if (bind(fd, address, size) || listen(fd, 8))
    exit(4);
  return fd;
}

static void *tick(void *unused) {
  for (;;)
    usleep(1000);
  return unused;
}

static void in_thread(void *(*function)(void *), long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, (void *)argument);
}

int main(int argc, char **argv) {
  const char *way = argv[1];
  struct sockaddr_in side = {AF_INET, htons(SIDE_PORT)};
  struct sockaddr_in6 any = {AF_INET6, htons(PORT)};
  struct sockaddr_un control = {AF_UNIX, "control"};
  if (is(way, "activated"))
    take_over_socket();
  if (is(way, "only six") || is(way, "dual stack"))
    serve((void *)listen_at(&any, sizeof any, is(way, "only six")));

  if (strstr(way, "ring") && io_uring_queue_init(8, &ring, 0)) {
    puts("no ring");
    if (is(way, "ring or exit"))
      return 1;
    if (is(way, "ring or abort"))
      abort();
  }
  if (is(way, "ring and bad settings"))
    return 2;

  if (strstr(way, "side"))
    in_thread(serve, listen_at(&side, sizeof side, 0));
  if (strstr(way, "control"))
    in_thread(serve, listen_at(&control, sizeof control, 0));
  if (strstr(way, "ticking"))
    in_thread(tick, 0);
  if (strstr(way, "late"))
    sleep(3);
  if (strstr(way, "command"))
    system("sleep 0.1");
  long listener = listen_on(AF_INET, SOCK_STREAM);
  if (!strstr(way, "idle"))
    serve((void *)listener);

  // It reports that it is idle from a socket without a port of its own, and then gives up.
  in_thread(serve, listener);
  sleep(1);
  side.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  sendto(socket(AF_INET, SOCK_DGRAM, 0), "idle", 4, 0, (struct sockaddr *)&side, sizeof side);
  sleep(1);
  return 0;
}
