// Allocates so many blocks of one size, and frees the first so many, before its client comes. Each message
// adds a block.
#include "net.h"

static void *volatile blocks[150000];

int main(int argc, char **argv) {
  for (int i = 0; i < atoi(argv[1]); i++)
    blocks[i] = malloc(atoi(argv[2]));
  for (int i = 0; i < atoi(argv[argc - 1]); i++)
    free(blocks[i]);
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line); say(client, "ok\n"))
    blocks[0] = strcpy(malloc(50001), line);
  return 0;
}
