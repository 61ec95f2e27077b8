// Takes the same way for every message, so that no input shows anything new. Over TCP, a thread blocks in each read.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static struct sockaddr_in address;
static int stream, client;

static void *serve(void *unused) {
  enum { ROOM = 1 << 15 };
  for (;;) {
    socklen_t size = sizeof address;
    char *message = malloc(ROOM);
    if (!stream)
      poll(&(struct pollfd){client, POLLIN, 0}, 1, -1);
    if (recvfrom(client, message, ROOM, 0, (struct sockaddr *)&address, &size) <= 0 && stream)
      return unused;
    sendto(client, message, 1, 0, (struct sockaddr *)&address, size);
    free(message);
    // No interposer has this one.
    alarm(60);
  }
}

int main(int argc, char **argv) {
  address = (struct sockaddr_in){AF_INET, htons(2200), {htonl(INADDR_LOOPBACK)}, {0}};
  stream = argv[argc - 1][0] == 't';
  int fd = client = socket(AF_INET, stream ? SOCK_STREAM : SOCK_DGRAM, 0);
  if (bind(fd, (struct sockaddr *)&address, sizeof address) || (stream && listen(fd, 1)))
    return 1;
  if (!stream)
    serve(NULL);
  for (pthread_t thread; (client = accept(fd, NULL, NULL)) >= 0;)
    pthread_create(&thread, NULL, serve, NULL);
}
