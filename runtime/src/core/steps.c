// Records the way that the server takes through each function, for line and branch coverage.
#include "core/core.h"

// The last probe of each frame on a thread's stack.
struct swk_trail {
  size_t depth;
  struct {
    uintptr_t frame, place;
  } frames[4095];
};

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

void swk_step(uintptr_t frame, uintptr_t place) {
  if (!swk_thread.trail && !(swk_thread.trail = swk_pages(sizeof *swk_thread.trail)))
    return;
  struct swk_trail *trail = swk_thread.trail;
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
