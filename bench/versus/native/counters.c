// Linked into the coverage build. It keeps gcov's counters in a file that all replays share, so they outlive
// a fork, a chroot and SIGKILL, and no replay has to write a .gcda file.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

extern char versus_counters_start[], versus_counters_end[];
void __gcov_dump(void);

void __wrap___gcov_exit(void) {}

// gcov registers its objects at priority 100, and the server's own constructors come later.
__attribute__((constructor(101))) static void share_counters(void) {
  const char *path = getenv("VERSUS_COUNTERS");
  if (!path)
    return;
  size_t size = versus_counters_end - versus_counters_start;
  int file = open(path, O_RDWR | O_CREAT, 0644);
  if (file < 0 || ftruncate(file, size) ||
      mmap(versus_counters_start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
          MAP_FAILED) {
    perror(path);
    _exit(1);
  }
  close(file);
  if (getenv("VERSUS_DUMP")) {
    __gcov_dump();
    _exit(0);
  }
}
