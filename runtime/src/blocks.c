// The live heap blocks: the paper's alloc_records_map, as a hash table with linear probing.
#include "runtime.h"

uint32_t swk_memory_lock;

static struct swk_dump *table;
static size_t capacity, used;
static uint64_t objects;

static size_t home(uint64_t address) { return swk_mix(address) & (capacity - 1); }

static struct swk_dump *find(uint64_t address) {
  size_t i = home(address);
  while (table[i].address && table[i].address != address)
    i = (i + 1) & (capacity - 1);
  return &table[i];
}

static bool make_room(void) {
  if (2 * (used + 1) <= capacity)
    return true;
  struct swk_dump *old = table;
  size_t old_capacity = capacity, wanted = capacity ? 2 * capacity : 256;
  struct swk_dump *larger = swk_pages(wanted * sizeof *larger);
  if (!larger)
    return false;
  table = larger;
  capacity = wanted;
  for (size_t i = 0; i < old_capacity; i++)
    if (old[i].address)
      *find(old[i].address) = old[i];
  if (old)
    REAL(munmap)(old, old_capacity * sizeof *old);
  return true;
}

// origin is the block that realloc made this one from, or null.
void swk_block_add(const void *address, size_t size, uintptr_t caller, const struct swk_dump *origin) {
  swk_lock(&swk_memory_lock);
  if (make_room()) {
    struct swk_dump *block = find((uintptr_t)address);
    used += !block->address;
    // Behind operator new or strdup, the caller says nothing. The last instrumented code does.
    *block = origin ? *origin
                    : (struct swk_dump){.object = ++objects,
                                        .site = swk_own_module(caller) ? caller : swk_thread.last.pc,
                                        .storage = SWK_STORAGE_HEAP,
                                        .internal = swk_in_libc(caller) || !swk_thread.last.pc};
    block->address = (uintptr_t)address;
    block->size = size;
  }
  swk_unlock(&swk_memory_lock);
}

bool swk_block_remove(const void *address, struct swk_dump *removed) {
  swk_lock(&swk_memory_lock);
  struct swk_dump *block = capacity ? find((uintptr_t)address) : NULL;
  bool found = block && block->address;
  if (found) {
    *removed = *block;
    used--;
    size_t mask = capacity - 1, gap = block - table;
    for (size_t i = (gap + 1) & mask; table[i].address; i = (i + 1) & mask) {
      if (((i - home(table[i].address)) & mask) < ((i - gap) & mask))
        continue;
      table[gap] = table[i];
      gap = i;
    }
    table[gap].address = 0;
  }
  swk_unlock(&swk_memory_lock);
  return found;
}

// Records a block that may never have been in a snapshot.
void swk_block_freed(const struct swk_dump *block) {
  if (swk->live.serving != swk_pid)
    return;
  uint32_t index = FETCH_ADD(swk->live.freed_count, 1);
  if (index >= SWK_MAX_FREED)
    return;
  swk->freed[index] = *block;
  swk->freed[index].replied = swk->live.replied;
}

void swk_blocks_dump(struct swk_snapshot *snapshot) {
  for (size_t i = 0; i < capacity; i++) {
    if (!table[i].address)
      continue;
    if (table[i].size > SWK_MAX_REGION)
      snapshot->truncated = 1;
    else
      swk_dump(snapshot, table[i], NULL, 0);
  }
}
