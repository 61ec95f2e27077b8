// Two bugs whose machine code is the same, and which an optimiser would like to merge.
#include "net.h"

static void name(int client, const char *text) {
  char *copy = malloc(8);
  strcpy(copy, text);
  write(client, copy, 1);
  free(copy);
}

static void path(int client, const char *text) {
  char *copy = malloc(12);
  strcpy(copy, text);
  write(client, copy, 1);
  free(copy);
}

int main(void) {
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line);) {
    switch (line[0]) {
    case 'n':
      name(client, line);
      break;
    case 'p':
      path(client, line);
      break;
    case 'q':
      return 0;
    }
  }
}
