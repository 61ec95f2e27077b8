// Keeps its state in a block that no other code can see, from the allocator that its argument names. It is C
// and C++.
#include "net.h"

static inline __attribute__((always_inline)) void serve(int client, int *state) {
  *state = 0;
  for (char line[LINE]; read_line(client, line);) {
    *state = is(line, "USER") ? 1 : is(line, "PASS") && *state ? 2 : *state;
    say(client, *state == 2 ? "welcome\n" : *state ? "password\n" : "who\n");
  }
}

int main(int argc, char **argv) {
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  const char *allocator = argv[argc - 1];
  if (is(allocator, "malloc"))
    serve(client, (int *)malloc(sizeof(int)));
  if (is(allocator, "calloc"))
    serve(client, (int *)calloc(1, sizeof(int)));
  if (is(allocator, "realloc"))
    serve(client, (int *)realloc(malloc(1), sizeof(int)));
  if (is(allocator, "strdup"))
    serve(client, (int *)strdup("int"));
#ifdef __cplusplus
  if (is(allocator, "new"))
    serve(client, new int);
#endif
  return 0;
}
