// Holds as many blocks as its argument says, and changes them in every way. Each reply is two sums of them
// all: the one at that moment, and the one from when it last waited.
#define _GNU_SOURCE
#include "net.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { PAGE = 4096, LARGE = 40 * PAGE };

// Its blocks have sizes that end in 999, or are small and end in 9. The test knows them by that.
static struct block {
  uint8_t *bytes;
  size_t size;
} * blocks;
static size_t count;
static uint8_t table[3 * PAGE + 711];
static uint64_t seed = 1;

static size_t below(size_t limit) {
  return (seed = seed * 6364136223846793005 + 1442695040888963407) / 65536 % limit;
}

static size_t size_for(size_t index) {
  return index % 100 ? 10 * below(30) + 9 : LARGE / 1000 * 1000 + 1000 * below(40) + 999;
}

static void renew(size_t index) {
  struct block *b = &blocks[index];
  free(b->bytes);
  b->bytes = calloc(1, b->size = size_for(index));
  memset(b->bytes, 1 + below(255), below(b->size < PAGE ? b->size : 3 * PAGE));
}

// Probes would make this slow.
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#else
__attribute__((no_sanitize_coverage))
#endif
static uint32_t
sum_of(const uint8_t *bytes, size_t size) {
  uint32_t sum = size;
  for (size_t i = 0; i < size; i++)
    sum += bytes[i] * (i + 1);
  return sum;
}

static uint32_t sum(void) {
  uint32_t sum = sum_of(table, sizeof table);
  for (size_t i = 0; i < count; i++)
    sum += sum_of(blocks[i].bytes, blocks[i].size);
  return sum;
}

static void *poke(void *unused) {
  for (int i = 0; i < 8; i++) {
    struct block *b = &blocks[i % 2 ? below(count) : below(count) / 100 * 100];
    b->bytes[below(b->size)] ^= 1 + below(255);
  }
  table[below(sizeof table)]++;
  return unused;
}

static int kernel_sees_writes(void) {
  uint64_t api[3] = {0xaa, 1 << 15};
  int fd = syscall(SYS_userfaultfd, 1), sees = fd >= 0 && !ioctl(fd, _IOWR(0xaa, 0x3f, uint64_t[3]), api);
  return close(fd), sees;
}

static void act(const char *line) {
  size_t large = below(count) / 100 * 100;
  uint8_t *first_page = (uint8_t *)(((uintptr_t)blocks[large].bytes + PAGE - 1) / PAGE * PAGE);
  pthread_t thread;
  int ends[2];
  if (is(line, "POKE")) {
    poke(NULL);
  } else if (is(line, "THREAD")) {
    pthread_create(&thread, NULL, poke, NULL);
    pthread_join(thread, NULL);
  } else if (is(line, "KERNEL") && !pipe(ends)) {
    say(ends[1], "through a pipe");
    if (read(ends[0], first_page + below(LARGE / 2), 100) <= 0 || close(ends[0]) || close(ends[1]))
      abort();
  } else if (is(line, "DROP")) {
    madvise(first_page, 8 * PAGE, MADV_DONTNEED);
  } else if (is(line, "RESIZE")) {
    size_t old = blocks[large].size, size = blocks[large].size = size_for(large);
    blocks[large].bytes = realloc(blocks[large].bytes, size);
    memset(blocks[large].bytes + (old < size ? old : size - 1), 7, old < size ? size - old : 1);
  } else if (is(line, "RENEW")) {
    for (size_t i = 0; i < count; i += i % 100 ? 99 : 1)
      renew(i);
  } else if (is(line, "FORK") && fork()) {
    wait(NULL);
    _exit(0);
  } else if (is(line, "CLOSE")) {
    closefrom(100);
  }
}

int main(int argc, char **argv) {
  const char *mode = argv[argc - 1];
  blocks = calloc(count = atoi(argv[1]), sizeof *blocks);
  for (size_t i = 0; i < count; i++)
    renew(i);
  // With so few descriptors, the runtime cannot ask the kernel.
  if (is(mode, "blind"))
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 200});
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL), quick = is(mode, "quick");
  uint32_t waiting = quick ? 0 : sum();
  for (char line[LINE]; read_line(client, line);) {
    if (is(line, "FILL") || is(line, "HIDE FILLED"))
      memset(blocks[0].bytes, 0x55, blocks[0].size);
    line[strcspn(line, " ")] = '\0';
    act(line);
    if (is(line, "HIDE") || is(line, "SHOW")) {
      mprotect((void *)(((uintptr_t)blocks[0].bytes + PAGE - 1) / PAGE * PAGE), PAGE,
               is(line, "HIDE") ? PROT_NONE : PROT_READ | PROT_WRITE);
      dprintf(client, "%d\n", kernel_sees_writes());
      continue;
    }
    // A change that the reply sees, and that is gone by the time that it waits.
    uint8_t *flicker = &blocks[below(count)].bytes[0];
    *flicker ^= 0x40;
    dprintf(client, "%u %u\n", quick ? 0 : sum(), waiting);
    *(volatile uint8_t *)flicker ^= 0x40;
    if (!quick && below(2))
      poke(NULL);
    waiting = quick ? 0 : sum();
  }
  return 0;
}
