// Undoes writes to memory. All of it is made read-only. The first write to a page faults, and the page is
// then saved and left writable: it is hot, and is compared after each execution until it has long stayed the
// same.
#ifdef __x86_64__
#include "private.h"

// The pages that the executions of one loop may write to: 256 MiB.
#define SLOTS (1 << 16)
// A hot page is protected again after so many executions without a change. A fault costs about as much as
// comparing a page this often.
#define COOLING 128
// How far the main thread's stack may grow.
#define STACK_ROOM (8 << 20)
// The most that one call may have opened or zeroed.
#define MAX_ZEROED (16 << 20)

// The pages of shared memory that may be written to: 32 MiB.
#define SHARED_SLOTS (1 << 13)

// The first contents of shared pages. One process may have changed a page by the time another first writes to
// it.
static struct shared_pages {
  uint32_t count;
  // A hash table of slots, plus 1.
  uint16_t index[2 * SHARED_SLOTS];
  uint64_t keys[SHARED_SLOTS];
  _Alignas(PAGE) uint8_t saved[SHARED_SLOTS][PAGE];
} * shared;

static struct pages {
  // The regions as the agent has listed them.
  struct swk_region listed[SWK_MAX_REGIONS];
  size_t listed_count;
  struct region {
    uintptr_t start, end;
    int protection;
    // It was all zeros when the loop began.
    bool blank;
  } regions[2 * SWK_MAX_REGIONS];
  // The ranges that the execution has unmapped.
  struct swk_range removed[64];
  size_t region_count, removed_count, slot_count, hot_count;
  // A slot is a page that has been written to. saved has its first contents.
  struct slot {
    uintptr_t page;
    const uint8_t *saved;
    int protection;
    uint16_t unchanged;
    bool hot;
  } slots[SLOTS];
  uint16_t hot[SLOTS];
  // A hash table of slots, plus 1.
  uint32_t index[2 * SLOTS];
  _Alignas(PAGE) uint8_t saved[SLOTS][PAGE];
} * pages;

void swk_pages_prepare(void) {
  pages = swk_loop_pages(sizeof *pages);
  pages->listed_count = MIN(swk->loop.region_count, SWK_MAX_REGIONS);
  swk_copy(pages->listed, swk->loop.regions, pages->listed_count * sizeof *pages->listed);
  shared = swk_common_pages(sizeof *shared, offsetof(struct shared_pages, keys));
}

static void track(struct region region) {
  if (pages->region_count == COUNT(pages->regions))
    swk_spoil("has too many mappings");
  struct region *last = &pages->regions[pages->region_count - !!pages->region_count];
  if (last->end == region.start && last->protection == region.protection && last->blank == region.blank)
    last->end = region.end;
  else
    pages->regions[pages->region_count++] = region;
}

static void protect(uintptr_t start, uintptr_t end, int protection) {
  if (RAW(mprotect, start, end - start, protection))
    swk_spoil("has memory that cannot be protected");
}

bool swk_code_protect(const void *start, size_t size, int protection) {
  uintptr_t first = (uintptr_t)start / PAGE * PAGE;
  return !RAW(mprotect, first, UP((uintptr_t)start + size) - first, protection | PROT_READ | PROT_EXEC);
}

void swk_pages_protect(void) {
  for (uint32_t i = 0; i < pages->listed_count; i++) {
    const struct swk_region *region = &pages->listed[i];
    if (region->traits & SWK_TRAIT_RESERVED)
      continue;
    int protection = PROT_READ | (region->traits & SWK_TRAIT_EXECUTABLE ? PROT_EXEC : 0);
    protect(region->start, region->end, protection);
    bool grows = (region->traits & SWK_TRAIT_STACK) && region->end - region->start < STACK_ROOM;
    track((struct region){grows ? region->end - STACK_ROOM : region->start, region->end, protection, false});
  }
}

// Stops the tracking of private memory, in a process that will not outlive the execution.
void swk_pages_release(void) {
  for (const struct swk_region *r = pages->listed;
       r < pages->listed + pages->listed_count && !pages->removed_count; r++)
    if (!(r->traits & (SWK_TRAIT_SHARED | SWK_TRAIT_RESERVED)))
      protect(r->start, r->end, PROT_READ | PROT_WRITE | (r->traits & SWK_TRAIT_EXECUTABLE ? PROT_EXEC : 0));
}

// Takes on memory that is mapped and has never been written to. It stays for later executions.
static void adopt(uintptr_t start, uintptr_t end) {
  protect(start, end, PROT_READ);
  track((struct region){start, end, PROT_READ, true});
}

static const struct region *region_at(uintptr_t address) {
  for (const struct region *r = pages->regions; r < pages->regions + pages->region_count; r++)
    if (address >= r->start && address < r->end)
      return r;
  return NULL;
}

// Returns whether all of a range is memory that is put back.
bool swk_pages_tracked(uintptr_t start, uintptr_t end) {
  for (const struct region *r; start < end; start = r->end)
    if (!(r = region_at(start)))
      return false;
  return true;
}

// Returns whether the server reserved the range before the loop, and if so adopts what is not yet tracked.
bool swk_pages_reserved(uintptr_t start, uintptr_t end) {
  bool reserved = false;
  for (uint32_t i = 0; i < pages->listed_count; i++) {
    const struct swk_region *region = &pages->listed[i];
    reserved |= (region->traits & SWK_TRAIT_RESERVED) && start >= region->start && end <= region->end;
  }
  while (reserved && start < end) {
    const struct region *known = region_at(start);
    uintptr_t next = known ? known->end : end;
    for (const struct region *r = pages->regions; !known && r < pages->regions + pages->region_count; r++)
      if (r->start > start)
        next = MIN(next, r->start);
    if (!known)
      adopt(start, next);
    start = next;
  }
  return reserved;
}

// Returns the traits of all the regions that overlap a range.
uint32_t swk_pages_traits(uintptr_t start, uintptr_t end) {
  uint32_t traits = 0;
  for (uint32_t i = 0; i < pages->listed_count; i++) {
    const struct swk_region *region = &pages->listed[i];
    traits |= region->start < end && start < region->end ? region->traits : 0;
  }
  return traits;
}

static uint32_t *entry_of(uintptr_t page) {
  size_t i = (page / PAGE) % COUNT(pages->index);
  while (pages->index[i] && pages->slots[pages->index[i] - 1].page != page)
    i = (i + 61) % COUNT(pages->index);
  return &pages->index[i];
}

static const uint8_t *save_shared(uintptr_t page, uint64_t key) {
  size_t i = swk_mix(key) % COUNT(shared->index);
  while (shared->index[i] && shared->keys[shared->index[i] - 1] != key)
    i = (i + 1) % COUNT(shared->index);
  if (!shared->index[i]) {
    if (shared->count == SHARED_SLOTS)
      swk_spoil("writes to more than 32 MiB of shared memory");
    swk_copy(shared->saved[shared->count], (void *)page, PAGE);
    shared->keys[shared->count] = key;
    shared->index[i] = ++shared->count;
  }
  return shared->saved[shared->index[i] - 1];
}

// Returns the first contents of a page that gets the next slot.
static const uint8_t *save(uintptr_t page) {
  for (const struct swk_region *r = pages->listed; r < pages->listed + pages->listed_count; r++)
    if ((r->traits & SWK_TRAIT_SHARED) && page >= r->start && page < r->end)
      return save_shared(page, r->key + page);
  swk_copy(pages->saved[pages->slot_count], (void *)page, PAGE);
  return pages->saved[pages->slot_count];
}

// Saves a page and makes it writable. Returns false if it is not tracked, or was writable already.
bool swk_page_fault(uintptr_t address) {
  uintptr_t page = address / PAGE * PAGE;
  for (const struct swk_range *r = pages->removed; r < pages->removed + pages->removed_count; r++)
    if (page >= r->start && page < r->end)
      return false;
  uint32_t *entry = entry_of(page);
  if (!*entry) {
    const struct region *region = region_at(page);
    if (!region)
      return false;
    if (pages->slot_count == SLOTS)
      swk_spoil("writes to more than 256 MiB of memory");
    pages->slots[pages->slot_count] = (struct slot){page, save(page), region->protection, 0, false};
    *entry = ++pages->slot_count;
  }
  struct slot *slot = &pages->slots[*entry - 1];
  if (slot->hot)
    return false;
  // Memory that was mapped before, and never used, takes room too once it is.
  if (swk->loop.memory && (int64_t)pages->hot_count * PAGE > swk->loop.memory)
    swk_spoil("writes to more than half of its limit on memory");
  protect(page, page + PAGE, slot->protection | PROT_WRITE);
  slot->hot = true;
  slot->unchanged = 0;
  pages->hot[pages->hot_count++] = *entry - 1;
  return true;
}

void swk_pages_open(long address, size_t size) {
  if (!address || !size)
    return;
  uintptr_t end = address + MIN(size, MAX_ZEROED);
  for (uintptr_t page = (uintptr_t)address / PAGE * PAGE; page < end; page += PAGE)
    swk_page_fault(page);
}

static void zero_page(uintptr_t page) {
  if (!swk_differ((void *)page, swk_zeros, PAGE))
    return;
  swk_page_fault(page);
  swk_copy((void *)page, swk_zeros, PAGE);
}

// Zeroes a tracked range.
void swk_pages_zero(uintptr_t start, uintptr_t end) {
  while (start < end) {
    const struct region *region = region_at(start);
    uintptr_t stop = MIN(end, region->end);
    if (!region->blank && stop - start > MAX_ZEROED)
      swk_abandon("gives back more than 16 MiB of memory at once");
    for (uintptr_t page = start; !region->blank && page < stop; page += PAGE)
      zero_page(page);
    for (size_t i = 0; region->blank && i < pages->hot_count; i++) {
      uintptr_t page = pages->slots[pages->hot[i]].page;
      if (page >= start && page < stop)
        zero_page(page);
    }
    start = stop;
  }
}

// Makes a tracked range fault as if it had been unmapped.
void swk_pages_remove(uintptr_t start, uintptr_t end) {
  if (pages->removed_count == COUNT(pages->removed))
    swk_abandon("unmaps too much");
  pages->removed[pages->removed_count++] = (struct swk_range){start, end};
  protect(start, end, PROT_NONE);
}

static void bring_back(struct swk_range range) {
  protect(range.start, range.end, region_at(range.start)->protection);
  for (size_t i = 0; i < pages->hot_count; i++) {
    const struct slot *slot = &pages->slots[pages->hot[i]];
    if (slot->page >= range.start && slot->page < range.end)
      protect(slot->page, slot->page + PAGE, slot->protection | PROT_WRITE);
  }
}

// Puts a page back, and returns whether it had changed. Most of a hot page has not, and reading is cheaper
// than writing, so it copies only the runs of 512 bytes that differ.
#define DEFINE_REWRITE(name, width, ...)                                                                     \
  static __VA_ARGS__ bool name(void *page, const void *saved) {                                              \
    typedef uint64_t vector __attribute__((vector_size(width), may_alias));                                  \
    enum { RUN = 512 / width };                                                                              \
    bool changed = false;                                                                                    \
    const vector *from = saved;                                                                              \
    for (vector *to = page; to < (vector *)page + PAGE / width; to += RUN, from += RUN) {                    \
      vector differ = {0};                                                                                   \
      _Pragma("GCC unroll 32") for (int i = 0; i < RUN; i++) differ |= to[i] ^ from[i];                      \
      uint64_t any = 0;                                                                                      \
      _Pragma("GCC unroll 4") for (int i = 0; i < width / 8; i++) any |= differ[i];                          \
      if (!any)                                                                                              \
        continue;                                                                                            \
      changed = true;                                                                                        \
      _Pragma("GCC unroll 32") for (int i = 0; i < RUN; i++)((volatile vector *)to)[i] = from[i];            \
    }                                                                                                        \
    return changed;                                                                                          \
  }
DEFINE_REWRITE(rewrite_narrow, 16, )
DEFINE_REWRITE(rewrite_wide, 32, __attribute__((target("avx2"))))

void swk_pages_restore(void) {
  while (pages->removed_count)
    bring_back(pages->removed[--pages->removed_count]);
  bool (*rewrite)(void *, const void *) = swk_inplace->has_avx2 ? rewrite_wide : rewrite_narrow;
  for (size_t i = 0; i < pages->hot_count;) {
    struct slot *slot = &pages->slots[pages->hot[i]];
    if (swk_inplace->temporary && slot->saved == pages->saved[pages->hot[i]]) {
      i++;
      continue;
    }
    slot->unchanged = rewrite((void *)slot->page, slot->saved) ? 0 : slot->unchanged + 1;
    if (slot->unchanged < COOLING) {
      i++;
      continue;
    }
    protect(slot->page, slot->page + PAGE, slot->protection);
    slot->hot = false;
    pages->hot[i] = pages->hot[--pages->hot_count];
  }
}
#endif
