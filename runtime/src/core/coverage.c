// Edge coverage, and the steps from which `statewalk coverage` finds lines and branches. A step is two probes
// that run one after the other in one frame, whatever is called in between.
#include "private.h"

// The last probe of each frame on a thread's stack.
struct swk_trail {
  size_t depth;
  struct {
    uintptr_t frame, place;
  } frames[4095];
};

// Lists a step once. Threads and processes share the hash table, without a lock.
static void record(uintptr_t from, uintptr_t to) {
  struct swk_steps *steps = &swk->steps;
  uint64_t tag = swk_mix(swk_mix(from) + to) | 1;
  for (uint32_t slot = (tag >> 1) % COUNT(steps->seen); steps->seen[slot] != tag;) {
    if (steps->seen[slot]) {
      slot = (slot + 1) % COUNT(steps->seen);
    } else if (LOAD(steps->count) >= SWK_MAX_STEPS) {
      return;
    } else if (SWAP_IF(steps->seen[slot], 0, tag)) {
      uint32_t index = FETCH_ADD(steps->count, 1);
      if (index < SWK_MAX_STEPS)
        steps->list[index] = (struct swk_step){from, to, slot};
    }
  }
}

static __attribute__((noinline)) void step(uintptr_t frame, uintptr_t place) {
  if (!swk_thread.trail)
    swk_thread.trail = swk_pages(sizeof *swk_thread.trail);
  struct swk_trail *trail = swk_thread.trail;
  if (!trail)
    return;
  // The frames below this one have returned.
  size_t depth = trail->depth;
  while (depth && trail->frames[depth - 1].frame < frame)
    depth--;
  bool goes_on = depth && trail->frames[depth - 1].frame == frame;
  record(goes_on ? trail->frames[--depth].place : 0, place);
  if (depth < COUNT(trail->frames)) {
    trail->frames[depth].frame = frame;
    trail->frames[depth++].place = place;
  }
  trail->depth = depth;
}

// It must make no frame. See swk_probe_end.
void swk_edge(uintptr_t pc, uintptr_t place) { swk_count_edge(swk->coverage, &swk_thread.last, pc, place); }

static void edge_and_step(uintptr_t pc, uintptr_t place) {
  swk_edge(pc, place);
  // The stub jumps here, so the saved frame pointer is the instrumented function's.
  step(*(uintptr_t *)__builtin_frame_address(0), place);
}

void swk_coverage_refresh(void) {
  for (size_t i = 0; i < swk_own_module_count; i++) {
    struct swk_link *link = swk_own_modules[i].link;
    link->coverage = swk->live.stepping ? NULL : swk->coverage;
    link->edge = swk->live.stepping ? edge_and_step : swk_edge;
  }
}
