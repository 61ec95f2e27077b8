// Limits its own address space, and tells whether it can map as many MiB as a message says.
#include "net.h"
#include <sys/mman.h>
#include <sys/resource.h>

int main(void) {
  int listener = listen_on(AF_INET, SOCK_STREAM);
  if (setrlimit(RLIMIT_AS, &(struct rlimit){32 << 20, 32 << 20}))
    return 1;
  int client = accept(listener, NULL, NULL);
  for (char line[LINE]; read_line(client, line);) {
    void *pages = mmap(NULL, atol(line) << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    say(client, pages == MAP_FAILED ? "no" : "yes");
  }
  return 0;
}
