// A line server on port 2200 with three bugs, each of which -DFIXED=N takes out.
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef FIXED
#define FIXED 0
#endif

static char user[64];
static int *table;

static void die(const char *why) {
  fprintf(stderr, "%s\n", why);
  abort();
}

// GET and PUT both lead here.
static int *slot(const char *number) {
  if (FIXED != 1 && number[0] > '9')
    return table + (1L << 40);
  return table + (number[0] & 7);
}

static void touch(const char *number) { ++*slot(number); }

static void get(const char *number) { touch(number); }

static void put(const char *number) { touch(number); }

// These two share die.
static void rename_user(const char *name) {
  if (FIXED != 2 && (name[0] & 0x80))
    die("not ASCII");
}

static void log_out(void) {
  if (FIXED != 3 && !user[0])
    die("nobody is logged in");
  memset(user, 0, sizeof user);
}

static const char *answer(const char *line) {
  if (!strncmp(line, "LOGIN", 5))
    strcpy(user, "a member, who may read and write the table");
  else if (!strncmp(line, "BYE", 3))
    log_out();
  else if (!user[0])
    return "log in first\n";
  else if (!strncmp(line, "GET ", 4))
    get(line + 4);
  else if (!strncmp(line, "PUT ", 4))
    put(line + 4);
  else if (!strncmp(line, "NAME ", 5))
    rename_user(line + 5);
  return "ok\n";
}

int main(void) {
  table = calloc(8, sizeof *table);
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(2200), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8))
    return 1;
  fputs("listening\n", stderr);
  for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    static char line[1 << 16];
    send(client, "hello\n", 6, MSG_NOSIGNAL);
    for (ssize_t n; (n = read(client, line, sizeof line - 1)) > 0;) {
      line[n] = 0;
      const char *reply = answer(line);
      send(client, reply, strlen(reply), MSG_NOSIGNAL);
    }
  }
  return 1;
}
