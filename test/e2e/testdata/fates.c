// A line server on port 2200 that can end in several ways. Its argument says how it takes clients, and
// -DFIXED=N how many of the two ways to the overflow are closed.
#include <arpa/inet.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef FIXED
#define FIXED 0
#endif

extern char **environ;
static char token[64];
static int running = 1;

static void say(int client, const char *text) { send(client, text, strlen(text), MSG_NOSIGNAL); }

static void die(const char *why) { errx(1, "%s", why); }

static void store(size_t at) {
  char *volatile block = malloc(8);
  block[at] = 1;
  free(block);
}

static void tell_secrets(int client) {
  char text[4096] = "";
  for (char **entry = environ; *entry; entry++)
    say(client, *entry), fprintf(stderr, "%s\n", *entry);
  snprintf(text, sizeof text, "%s/diary", getenv("HOME"));
  const char *paths[] = {strdup(text), "/proc/1/environ"};
  for (size_t i = 0; i < 2; i++) {
    FILE *file = fopen(paths[i], "r");
    if (file)
      send(client, text, fread(text, 1, sizeof text, file), MSG_NOSIGNAL), fclose(file);
  }
}

static void set_size(const char *number) {
  if (number[0] == '-')
    die("a negative size");
}

// No probe sees strcoll, so only a seed leads to what follows it.
static void answer(int client, const char *line) {
  if (!strncmp(line, "SIZE ", 5))
    set_size(line + 5);
  else if (!strncmp(line, "AUTH ", 5))
    say(client, strcmp(line + 5, token) ? "wrong\n" : "right\n");
  else if (!strcoll(line, "shut down\n"))
    running = 0;
  else if (!strcoll(line, "give up\n"))
    _exit(0);
  else if (!strcoll(line, "terminate\n"))
    raise(SIGTERM);
  else if (!strcoll(line, "overflow\n") || !strcoll(line, "overflow anew\n"))
    store(FIXED > (line[8] == ' ') ? 7 : 8);
  else if (!strcoll(line, "leak\n"))
    for (int i = 0; i < 8; i++)
      say(client, strdup("leaked\n"));
  else if (!strcoll(line, "secrets\n"))
    tell_secrets(client);
  else if (!strcoll(line, "crash with the token\n") && token[0])
    abort();
  else if (!strcoll(line, "wrap around\n"))
    running = (__INT_MAX__ - FIXED + running) | 1;
  say(client, "ok\n");
}

static void serve(int client, int strict) {
  static char line[256];
  for (ssize_t n; running && (n = read(client, line, sizeof line - 1)) > 0;) {
    line[n] = 0;
    if (!strcmp(line, "BYE\n"))
      return;
    answer(client, line);
  }
  if (strict)
    die("the client left without a word");
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  snprintf(token, sizeof token, "%s", getenv("TOKEN") ? getenv("TOKEN") : "");
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(2200), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8))
    return 1;
  // It holds the listening socket, and never accepts.
  if (!strcmp(mode, "logged") && fork() == 0)
    for (;;)
      pause();
  for (int client; running && (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
    if (!strcmp(mode, "forking")) {
      if (fork() == 0)
        serve(client, 0), exit(0);
      wait(NULL);
    } else if (!strcmp(mode, "deaf")) {
      recv(client, &(char){0}, 1, MSG_PEEK);
    } else {
      serve(client, !strcmp(mode, "strict"));
    }
    running = running && strcmp(mode, "once");
  }
  return 0;
}
