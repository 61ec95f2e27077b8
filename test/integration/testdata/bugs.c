// A line server on port 2200 with a bug for each command. It is built with AddressSanitizer.
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *block;
static void *volatile sink;

static void poke(long at) { block[at] = 1; }

static void near(void) { poke(16); }

static void far(void) { poke(1L << 36); }

static int value(int depth, int kind);

static int list(int depth, int kind) { return value(depth + 1, kind) + 1; }

static int table(int depth, int kind) { return value(depth + 1, kind) + 2; }

static int value(int depth, int kind) { return depth < 0 ? 0 : kind ? list(depth, kind) : table(depth, kind); }

static void uninitialised(void) {
  char **holder = malloc(sizeof *holder);
  if (*holder)
    **holder = 1;
  free(holder);
}

static void leak(void) {
  for (int i = 0; i < 8; i++)
    sink = malloc(100);
  sink = NULL;
}

static void hoard(void) {
  for (;;)
    sink = memset(malloc(1 << 20), 1, 1 << 20);
}

static void spin(void) {
  for (volatile int more = 1; more;) {
  }
}

int main(void) {
  block = malloc(16);
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(2200), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
    return 1;
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    for (char line[48]; read(client, line, sizeof line) > 0; send(client, "ok\n", 3, MSG_NOSIGNAL)) {
      if (line[0] == 'N')
        near();
      if (line[0] == 'F')
        far();
      if (line[0] == 'A' || line[0] == 'T')
        value(0, line[0] == 'A');
      if (line[0] == 'U')
        uninitialised();
      if (line[0] == 'L')
        leak();
      if (line[0] == 'H')
        hoard();
      if (line[0] == 'S')
        spin();
    }
  }
  return 1;
}
