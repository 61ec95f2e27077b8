// Shared mappings, whose contents a forked copy changes for the template too.
#include "private.h"

// Comparing more than this after each execution would cost more than starting cold.
#define MAX_SHARED (64 << 20)

static struct mapping {
  char *address, *contents;
  size_t size;
} mappings[256];
static uint32_t mapping_count;

static void add(void *address, size_t size) {
  uint32_t index = FETCH_ADD(mapping_count, 1);
  if (index < COUNT(mappings))
    mappings[index] = (struct mapping){address, NULL, size};
}

INTERPOSE void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
  void *address = REAL(mmap)(hint, size, protection, flags, fd, offset);
  if (!swk || address == MAP_FAILED || !(flags & MAP_SHARED) || !(protection & PROT_WRITE))
    return address;
  // Pages beyond the end of a file cannot be touched.
  struct stat status;
  if (!(flags & MAP_ANONYMOUS) && !fstat(fd, &status) && S_ISREG(status.st_mode))
    size = status.st_size > offset ? MIN(size, (size_t)(status.st_size - offset)) : 0;
  add(address, size);
  return address;
}
SYNONYM(mmap64, mmap);

INTERPOSE void *shmat(int id, const void *hint, int flags) {
  void *address = REAL(shmat)(id, hint, flags);
  struct shmid_ds segment;
  if (swk && address != (void *)-1 && !(flags & SHM_RDONLY) && !shmctl(id, IPC_STAT, &segment))
    add(address, segment.shm_segsz);
  return address;
}

INTERPOSE int munmap(void *address, size_t size) {
  for (struct mapping *m = mappings; m < mappings + MIN(mapping_count, COUNT(mappings)); m++)
    if (m->address < (char *)address + size && (char *)address < m->address + m->size)
      m->size = m->address < (char *)address ? (char *)address - m->address : 0;
  return REAL(munmap)(address, size);
}

const char *swk_mappings_save(void) {
  if (mapping_count > COUNT(mappings))
    return "the server has too many shared mappings";
  size_t total = 0;
  for (struct mapping *m = mappings; m < mappings + mapping_count; m++) {
    // The segment may have been detached.
    if (!m->size || msync(m->address, m->size, MS_ASYNC)) {
      m->size = 0;
      continue;
    }
    total += m->size;
    m->contents = total <= MAX_SHARED ? swk_pages(m->size) : NULL;
    if (!m->contents)
      return "the server has more than 64 MiB of shared memory";
    madvise(m->contents, m->size, MADV_DONTFORK);
    swk_copy(m->contents, m->address, m->size);
  }
  return NULL;
}

void swk_mappings_restore(void) {
  for (const struct mapping *m = mappings; m < mappings + mapping_count; m++)
    for (size_t at = 0; at < m->size; at += PAGE)
      if (memcmp(m->address + at, m->contents + at, MIN(m->size - at, PAGE)))
        swk_copy(m->address + at, m->contents + at, MIN(m->size - at, PAGE));
}
