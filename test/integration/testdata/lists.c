// A library whose functions have the names of libc's on paths, and with -DSERVER a server that uses it.
#ifdef SERVER
#include "net.h"

int sum(void);

int main(void) {
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line);)
    say(client, sum() == 15 ? "right\n" : "wrong\n");
}
#else
int link(int a, int b, int c, int d) { return a + b + c + d; }

int remove(const int *list, int i, int j) { return list[i] + list[j]; }

int sum(void) { return link(1, 2, 3, 4) + remove((int[]){1, 2, 3}, 1, 2); }
#endif
