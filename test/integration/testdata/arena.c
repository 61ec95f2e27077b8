// A library with an allocator over shared memory, whose blocks come full of the letter A. It frees nothing.
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum { ARENA = 16 << 20, OWN_MAPPING = 256 << 10, HEADER = 16 };

static char *shared(size_t size) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void *allocate(size_t size, int byte) {
  static char *next;
  size_t whole = (size + 2 * HEADER - 1) / HEADER * HEADER;
  next = next ? next : shared(ARENA);
  char *start = size >= OWN_MAPPING ? shared(whole) : (next += whole) - whole;
  *(size_t *)start = size;
  return memset(start + HEADER, byte, size);
}

void *malloc(size_t size) { return allocate(size, 'A'); }

void *calloc(size_t count, size_t size) { return allocate(count * size, 0); }

size_t malloc_usable_size(void *block) { return *(size_t *)((char *)block - HEADER); }

void *realloc(void *old, size_t size) {
  size_t kept = old ? malloc_usable_size(old) : 0;
  return memcpy(allocate(size, 'A'), old ? old : "", kept < size ? kept : size);
}

void free(void *block) { (void)block; }
