// A line server on port 2200, whose argument says what is wrong with it.
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *flaw;
static char role[64];
enum { BULK = 8192 };
int *bulk;

static int has(const char *name) { return strcmp(flaw, name) == 0; }

// It has 64 states, and four bugs that take a while to find.
static void wander(const char *line) {
  srand(line[0] & 63);
  for (size_t i = 0; i < BULK / 32; i++)
    bulk[i] = rand();
  if (line[0] == '\xff' && line[1] == 'e')
    abort();
  if (line[0] == '\x7f' && line[1] == 'e')
    *(volatile int *)8 = 1;
  if (line[0] == 'e' && line[1] == '\xff')
    __builtin_trap();
  if (line[0] == 'e' && line[1] == '\x7f')
    *(volatile int *)16 = 1;
}

// No probe sees strcoll, so only a seed or a dictionary leads to these two.
static const char *answer(const char *line) {
  if (has("crashes") || !strcoll(line, "crash now\n")) {
    fputs("giving up \033[2J\n", stderr);
    abort();
  }
  if (has("hangs") || !strcoll(line, "hang now\n")) {
    fputs("thinking \033[2J\n", stderr);
    for (;;) {
    }
  }
  if (has("bulky")) {
    // One of four contents, none of which compresses.
    srand(line[0] & 3);
    for (size_t i = 0; i < BULK; i++)
      bulk[i] = rand();
  }
  if (has("fertile"))
    wander(line);
  if (!has("stateless") && !strcmp(line, "login\n")) {
    strcpy(role, "a member, who may do all that a guest may, and more");
    return "welcome\n";
  }
#ifdef REBUILT
  if (line[0] == 'g')
    return "a new answer\n";
#endif
  if (line[0] & 0x80)
    return "not ASCII\n";
  if (line[0] < 'a')
    return role[0] ? "speak softly, member\n" : "speak softly\n";
  return role[0] ? "yes\n" : "no \033[2J\n";
}

int main(int argc, char **argv) {
  flaw = argc > 1 ? argv[1] : "";
  fputs("starting \033[2J\n", stderr);
  if (has("bulky") || has("fertile"))
    bulk = calloc(BULK, sizeof *bulk);
  if (getenv("STATEWALK_CLICKHOUSE") || getenv("STATEWALK_NATS") || access("password", F_OK) == 0)
    return 8;
  if (has("exits"))
    return 7;
  // The child leaves the server's session and process group.
  if (has("deaf") || (has("strays") && fork() == 0 && setsid() > 0))
    for (;;)
      pause();

  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(2200), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) {
    perror("listening");
    return 1;
  }
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    char line[48];
    for (ssize_t n; (n = read(client, line, sizeof line - 1)) > 0;) {
      line[n] = 0;
      const char *reply = answer(line);
      send(client, reply, strlen(reply), MSG_NOSIGNAL);
    }
  }
  return 1;
}
