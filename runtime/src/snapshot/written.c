// Asks the kernel which pages have been written to. A userfaultfd in asynchronous mode has it note the first
// write to a page, by the server or by a system call, and PAGEMAP_SCAN collects the notes. That needs Linux
// 6.7, and a seccomp profile that allows userfaultfd, as deploy/seccomp.json does not. Wherever a step fails,
// every page counts as written.
#include "private.h"

// The system's headers may be older than its kernel.
enum { USER_MODE_ONLY = 1, API_VERSION = 0xaa, WP_UNPOPULATED = 1 << 13, WP_ASYNC = 1 << 15, MODE_WP = 2 };
enum { PROTECT_MATCHING = 1, CHECK_ASYNC = 2, IS_WRITTEN = 2 };
struct api {
  uint64_t version, features, ioctls;
};
struct registration {
  uint64_t start, size, mode, ioctls;
};
struct scan {
  uint64_t size, flags, start, end, walk_end, runs, run_count, max_pages, inverted, mask, any_of, returned;
};
struct run {
  uint64_t start, end, categories;
};
#define SHAKE_HANDS _IOWR(0xaa, 0x3f, struct api)
#define REGISTER _IOWR(0xaa, 0, struct registration)
#define SCAN _IOWR('f', 16, struct scan)

#define FAULTS SWK_WATCH_DESCRIPTOR
#define PAGEMAP (SWK_WATCH_DESCRIPTOR + 1)
// Ranges that lie this close are joined into one area, since each area costs a system call.
#define GAP (16 * PAGE)

static enum { UNTRIED, OPEN, REFUSED } state;
// In order of address.
static struct area { uintptr_t start, end; } areas[128];
static size_t area_count;

// Returns whether there is room to watch one more range.
bool swk_written_watch(uintptr_t address, size_t size) {
  struct area joined = {address / PAGE * PAGE, UP(address + size)};
  size_t first = 0;
  while (first < area_count && areas[first].end + GAP < joined.start)
    first++;
  size_t end = first;
  for (; end < area_count && areas[end].start <= joined.end + GAP; end++)
    joined = (struct area){MIN(joined.start, areas[end].start), MAX(joined.end, areas[end].end)};
  if (end == first && area_count == COUNT(areas))
    return false;
  // The areas from first to end, which may be none, become one.
  memmove(areas + first + 1, areas + end, (area_count - end) * sizeof *areas);
  area_count = area_count + 1 - (end - first);
  areas[first] = joined;
  return true;
}

void swk_written_forget(void) { area_count = 0; }

// Copies of another descriptor take the place of the two, so that the server never gets their numbers.
void swk_written_stop(void) {
  for (int fd = FAULTS; state != UNTRIED && fd <= PAGEMAP; fd++)
    REAL(syscall)(SYS_dup3, SWK_REPORT_DESCRIPTOR, fd, 0);
  state = UNTRIED;
}

static bool keep_as(long fd, int number) {
  if (fd < 0)
    return false;
  bool kept = REAL(syscall)(SYS_dup3, fd, number, 0) == number;
  // close could cancel the thread, which holds a lock.
  REAL(syscall)(SYS_close, fd);
  return kept;
}

static bool start(void) {
  struct api api = {API_VERSION, WP_UNPOPULATED | WP_ASYNC, 0};
  return keep_as(REAL(syscall)(SYS_userfaultfd, USER_MODE_ONLY), FAULTS) &&
         !REAL(syscall)(SYS_ioctl, FAULTS, SHAKE_HANDS, &api) &&
         keep_as(REAL(syscall)(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_NONBLOCK),
                 PAGEMAP);
}

static void mark(struct swk_marks *marks, uintptr_t start, uintptr_t end) {
  for (; start < end; start += PAGE)
    marks->words[swk_mark_of(start) / 64] |= 1ULL << swk_mark_of(start) % 64;
}

// Fails if a part of the area is not registered, as one that has been mapped anew is not.
static bool scan(struct area area, struct swk_marks *marks) {
  static struct run runs[64];
  struct scan request = {.size = sizeof request,
                         .flags = PROTECT_MATCHING | CHECK_ASYNC,
                         .start = area.start,
                         .end = area.end,
                         .runs = (uintptr_t)runs,
                         .run_count = COUNT(runs),
                         .mask = IS_WRITTEN,
                         .returned = IS_WRITTEN};
  for (; request.start < request.end; request.start = request.walk_end) {
    long count = REAL(syscall)(SYS_ioctl, PAGEMAP, SCAN, &request);
    if (count < 0 || request.walk_end <= request.start)
      return false;
    for (long i = 0; i < count; i++)
      mark(marks, runs[i].start, runs[i].end);
  }
  return true;
}

// Adds to each of the sets the pages that may have changed since the last call: all, unless ask is set.
void swk_written_collect(struct swk_marks *sets, size_t count, bool ask) {
  if (ask && state == UNTRIED)
    state = start() ? OPEN : REFUSED;
  static struct swk_marks found;
  bool asks = ask && state == OPEN;
  memset(&found, asks ? 0 : UINT8_MAX, sizeof found);
  for (const struct area *area = areas; asks && area < areas + area_count; area++) {
    if (scan(*area, &found))
      continue;
    // A scan that fails may have taken some notes with it.
    mark(&found, area->start, area->end);
    if (!REAL(syscall)(SYS_ioctl, FAULTS, REGISTER,
                       &(struct registration){area->start, area->end - area->start, MODE_WP, 0}))
      scan(*area, &found);
  }
  for (struct swk_marks *set = sets; set < sets + count; set++)
    for (size_t i = 0; i < COUNT(found.words); i++)
      set->words[i] |= found.words[i];
}
