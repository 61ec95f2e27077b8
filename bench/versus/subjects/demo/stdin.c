// The demo server for AFL++: one conversation from stdin, after a deferred fork server.
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "../../native/messages.h"

static uint64_t *messages;

static char *counted_fgets(char *line, int size, FILE *in) {
  char *read = fgets(line, size, in);
  *messages += read != NULL;
  return read;
}

#define main listen_and_serve
#define fgets counted_fgets
#undef dprintf
#define dprintf(client, ...) dprintf(STDOUT_FILENO, __VA_ARGS__)
// statewalk skips sleeps, so AFL++ is spared them too.
#define sleep(seconds) ((void)0)
#include "../../../../examples/demo/server/server.c"
#undef main

int main(void) {
  messages = open_message_count();
  __AFL_INIT();
  serve(STDIN_FILENO);
  _exit(0);
}
