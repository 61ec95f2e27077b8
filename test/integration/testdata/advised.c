// Gives pages back, and aborts unless they then hold what the kernel leaves in memory of their kind. Linked
// with arena.c, it also aborts if a new block is not zeroed.
#include "net.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { SIZE = 128 << 10 };

static char *mapped(int flags) {
  int fd = -1;
  if (!(flags & MAP_ANONYMOUS)) {
    fd = open("backing", O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, SIZE) || pwrite(fd, "file", 4, 0) < 0)
      exit(1);
  }
  return mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
}

static void advise(char *pages, int advice, const char *expected) {
  strcpy(pages, "mine");
  if (madvise(pages, SIZE, advice) || !is(pages, expected))
    abort();
}

int main(int argc, char **argv) {
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  char *own = mapped(MAP_PRIVATE | MAP_ANONYMOUS), *shared = mapped(MAP_SHARED | MAP_ANONYMOUS);
  char *copied = mapped(MAP_PRIVATE);
  for (char line[LINE]; read_line(client, line); say(client, "ok\n")) {
    advise(own, MADV_DONTNEED, "");
    advise(shared, MADV_DONTNEED, "mine");
    advise(shared, MADV_REMOVE, "");
    if (is(argv[argc - 1], "file"))
      advise(copied, MADV_DONTNEED, "file");
    // From old memory, and from a mapping of its own.
    for (size_t size = SIZE; size <= 4 * SIZE; size *= 4)
      if (((volatile char *)malloc(size))[size / 2] == 'A')
        abort();
  }
  return 0;
}
