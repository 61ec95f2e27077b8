// The least that glibc asks of an allocator. Its memory is mapped, and so in no snapshot of globals.
#include <string.h>
#include <sys/mman.h>

void *malloc(size_t size) {
  static char *next;
  if (!next)
    next = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  size_t *header = (size_t *)next;
  header[0] = size;
  // glibc would take this for a size.
  header[1] = (size_t)1 << 40;
  next += 16 + (size + 15) / 16 * 16;
  return header + 2;
}

void *calloc(size_t count, size_t size) { return malloc(count * size); }

void *realloc(void *old, size_t size) {
  size_t before = old ? ((size_t *)old)[-2] : 0;
  return memcpy(malloc(size), old, before < size ? before : size);
}

void free(void *block) { (void)block; }
