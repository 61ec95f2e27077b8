// System calls on the address space. New mappings and the growth of the heap are real, and go after the
// execution. Reserved memory stays accessible once an execution has made it so.
//
// A server that maps and fills a large block for most inputs would spend more time on page faults than on its
// work. So the first mappings of an execution stay as spares, if it has used most of their pages. A spare is
// inaccessible until an execution asks for the same sizes in the same order, and so would get its address
// anyway.
#ifdef __x86_64__
#include "private.h"

// The system's headers may be older than its kernel.
#define DONTNEED_LOCKED 24
// A thread that ends gives back its stack, up to about this far below where it stands.
#define STACK_SLACK (64 << 10)
#define MAX_SPARES 8
#define LARGEST_SPARE (4 << 20)

static struct maps {
  struct mapping {
    uintptr_t start, end;
    // It is anonymous if all of it is private and has no file.
    bool writable, anonymous, was_spare;
  } fresh[256];
  // The execution has the first count. Those from there to before spares_end are spares, and those before
  // `plain` were made one after the other by plain_request and not changed.
  size_t count, spares_end, plain;
  // The end of the heap when the loop began, and as the server sees it. The kernel's is never below the
  // first.
  uintptr_t first_break, seen_break;
  // What the execution has mapped for writing, less what it has unmapped, and what it has written to files.
  int64_t mapped, stored;
  // It has asked for more than it may use.
  bool large;
} * maps;

void swk_maps_prepare(void) {
  maps = swk_loop_pages(sizeof *maps);
  maps->first_break = maps->seen_break = RAW(brk, 0);
}

// Returns the new mapping that holds all of a range, if any.
static struct mapping *fresh(uintptr_t start, uintptr_t end) {
  for (struct mapping *m = maps->fresh; m < maps->fresh + maps->count; m++)
    if (start >= m->start && end <= m->end)
      return m;
  return NULL;
}

// A length field often makes a server ask for much memory that it never touches.
static void check_growth(int64_t more) {
  maps->large |=
      swk->loop.memory &&
      maps->mapped + maps->stored + (int64_t)(maps->seen_break - maps->first_break) + more > swk->loop.memory;
}

// Leaves an execution that may have come near the limit to a fork, which measures it exactly.
static void check_use(void) {
  struct rusage usage;
  if (maps->large && !RAW(getrusage, RUSAGE_SELF, P(&usage)) &&
      usage.ru_maxrss * 1024 + maps->stored > swk->loop.memory)
    swk_spoil("uses more than half of its limit on memory");
  maps->large = false;
}

void swk_maps_store(size_t size) {
  size = MIN(size, INT64_MAX / 2);
  if (swk->loop.memory && maps->stored + (int64_t)size > swk->loop.memory)
    swk_abandon("writes more than half of its limit on memory to files");
  check_growth(size);
  maps->stored += size;
}

static long move_break(uintptr_t wanted) {
  uintptr_t first = maps->first_break, seen = maps->seen_break, real = MAX(wanted, first);
  if (!wanted || !swk_pages_tracked(UP(wanted), UP(first)))
    return seen;
  check_growth(wanted - seen);
  if ((wanted > first || seen > first) && (uintptr_t)RAW(brk, real) != real)
    return seen;
  swk_pages_zero(UP(wanted), UP(MIN(seen, first)));
  return maps->seen_break = wanted;
}

static void unmap(size_t first, size_t end) {
  for (const struct mapping *m = maps->fresh + first; m < maps->fresh + end; m++)
    RAW(munmap, m->start, m->end - m->start);
}

static void drop_spares(void) {
  unmap(maps->count, maps->spares_end);
  maps->spares_end = 0;
}

static bool plain_request(const long a[6]) {
  return !a[0] && a[1] > 0 && a[1] <= LARGEST_SPARE && a[2] == (PROT_READ | PROT_WRITE) &&
         (int)a[3] == (MAP_PRIVATE | MAP_ANONYMOUS);
}

static void zero(uintptr_t start, size_t size) {
  __asm__ volatile("rep stosb" : "+D"(start), "+c"(size) : "a"(0) : "memory");
}

// Returns the next spare if that has the size, or else 0.
static long take_spare(size_t size) {
  const struct mapping *next = &maps->fresh[maps->count];
  if (maps->count >= maps->spares_end || next->end - next->start != UP(size) ||
      RAW(mprotect, next->start, size, PROT_READ | PROT_WRITE))
    return 0;
  zero(next->start, UP(size));
  return next->start;
}

static bool keep_spare(const struct mapping *m) {
  size_t pages = (m->end - m->start) / PAGE, used = 0;
  if (RAW(mincore, m->start, m->end - m->start, P(swk_inplace->scratch)))
    return false;
  for (size_t i = 0; i < pages; i++)
    used += swk_inplace->scratch[i] & 1;
  return 2 * used > pages && !RAW(mprotect, m->start, m->end - m->start, PROT_NONE);
}

static long add(long number, const long a[6], size_t size, bool anonymous) {
  if (maps->count == COUNT(maps->fresh))
    swk_abandon("makes more than 256 mappings");
  bool writable = number == SYS_mremap || (a[2] & PROT_WRITE);
  check_growth(writable ? MIN(size, INT64_MAX / 2) : 0);
  bool plain = number == SYS_mmap && plain_request(a) && maps->plain == maps->count;
  long spare = plain ? take_spare(size) : 0;
  if (!spare)
    drop_spares();
  long start = spare ?: swk_raw(number, a);
  if (start >= 0) {
    maps->plain += plain && maps->count < MAX_SPARES;
    maps->fresh[maps->count++] = (struct mapping){start, UP(start + size), writable, anonymous, spare};
    maps->mapped += writable ? UP(size) : 0;
  }
  return start;
}

// Comes before a new mapping is changed or removed.
static void changing(const struct mapping *m) {
  drop_spares();
  maps->plain = MIN(maps->plain, (size_t)(m - maps->fresh));
}

static long map(const long a[6], uintptr_t start, uintptr_t end) {
  int flags = a[3];
  if ((flags & MAP_SHARED) && !(flags & MAP_ANONYMOUS) && (a[2] & PROT_WRITE)) {
    swk_file_changing(a[4]);
    swk_common->contents_changed = true;
  }
  bool anonymous = (flags & MAP_ANONYMOUS) && !(flags & MAP_SHARED);
  if (!(flags & MAP_FIXED))
    return add(SYS_mmap, a, a[1], anonymous);
  struct mapping *known = fresh(start, end);
  if (known) {
    changing(known);
    known->anonymous &= anonymous;
    return swk_raw(SYS_mmap, a);
  }
  if (!(flags & MAP_ANONYMOUS) || a[2] != (PROT_READ | PROT_WRITE) ||
      (swk_pages_traits(start, end) & (SWK_TRAIT_SHARED | SWK_TRAIT_FILE)) ||
      !(swk_pages_tracked(start, end) || swk_pages_reserved(start, end)))
    swk_abandon(NULL);
  swk_pages_zero(start, end);
  return start;
}

// Zeroes memory that is no new mapping. Returns false if some of it is neither heap nor tracked.
static bool give_back(uintptr_t start, uintptr_t end) {
  uintptr_t grown = UP(maps->first_break);
  if (end > grown && end <= UP(maps->seen_break)) {
    uintptr_t from = MAX(start, grown);
    RAW(madvise, from, end - from, MADV_DONTNEED);
    end = from;
  }
  bool tracked = swk_pages_tracked(start, end);
  if (tracked)
    swk_pages_zero(start, end);
  return tracked;
}

// Does to memory from before the loop what the kernel would. Other advice changes no contents.
static long advise(int advice, uintptr_t start, uintptr_t end) {
  bool drops = advice == MADV_DONTNEED || advice == DONTNEED_LOCKED;
  if (!drops && advice != MADV_FREE && advice != MADV_REMOVE)
    return 0;
  uint32_t traits = swk_pages_traits(start, end);
  if (!(traits & (SWK_TRAIT_SHARED | SWK_TRAIT_FILE))) {
    if (drops && swk_inplace->caller_stack - end >= STACK_SLACK)
      give_back(start, end);
    return advice == MADV_REMOVE ? -EINVAL : 0;
  }
  // A private copy of a file goes back to what the file holds, which the loop cannot read.
  if (traits & (SWK_TRAIT_FILE | SWK_TRAIT_ANONYMOUS))
    swk_abandon(NULL);
  // Shared memory keeps its contents, unless a hole is punched in it.
  if (advice == MADV_REMOVE && !give_back(start, end))
    swk_abandon(NULL);
  return advice == MADV_FREE ? -EINVAL : 0;
}

// Old memory cannot really be unmapped or change its protection, so only what can be imitated is allowed.
static long on_old(long number, const long a[6], uintptr_t start, uintptr_t end) {
  if (number == SYS_madvise)
    return advise(a[2], start, end);
  bool tracked = swk_pages_tracked(start, end);
  if (number == SYS_munmap && tracked)
    swk_pages_remove(start, end);
  else if (number != SYS_mprotect || a[2] != (PROT_READ | PROT_WRITE) ||
           !(tracked || swk_pages_reserved(start, end)))
    swk_abandon(NULL);
  return 0;
}

long swk_maps_call(long number, const long a[6]) {
  if (number == SYS_brk)
    return move_break(a[0]);
  uintptr_t start = a[0], end = UP(start + a[1]);
  if (number == SYS_mmap)
    return map(a, start, end);
  if (start % PAGE || end <= start)
    return end == start && number != SYS_munmap ? 0 : -EINVAL;
  struct mapping *known = fresh(start, end);
  // glibc copies the block instead.
  if (number == SYS_mremap && (!known || (a[3] & MREMAP_FIXED)))
    return -ENOMEM;
  if (!known)
    return on_old(number, a, start, end);
  changing(known);
  if (number == SYS_mprotect && (a[2] & PROT_WRITE) && !known->writable) {
    check_growth(end - start);
    maps->mapped += end - start;
  }
  long result = number == SYS_mremap ? add(number, a, a[2], known->anonymous) : swk_raw(number, a);
  if ((number == SYS_munmap || number == SYS_mremap) && result >= 0 && known->start == start &&
      known->end == end) {
    maps->mapped -= known->writable ? end - start : 0;
    *known = maps->fresh[--maps->count];
  }
  return result;
}

bool swk_loop_give_back(void *start, size_t size) {
  uintptr_t from = (uintptr_t)start, end = from + size;
  swk_inplace->guarded++;
  const struct mapping *known = fresh(from, end);
  bool zeroed = !known ? give_back(from, end)
                       : known->anonymous && !known->was_spare && !RAW(madvise, from, size, MADV_DONTNEED);
  swk_unguard();
  return zeroed;
}

void swk_maps_restore(void) {
  check_use();
  size_t kept = 0;
  while (kept < maps->plain && keep_spare(&maps->fresh[kept]))
    kept++;
  if (kept < maps->count) {
    unmap(kept, MAX(maps->count, maps->spares_end));
    maps->spares_end = 0;
  }
  maps->spares_end = MAX(maps->spares_end, kept);
  maps->count = maps->plain = maps->mapped = maps->stored = 0;
  if (maps->seen_break > maps->first_break)
    RAW(brk, maps->first_break);
  maps->seen_break = maps->first_break;
}
#endif
