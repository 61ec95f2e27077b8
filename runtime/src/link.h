// What ties an instrumented module to the runtime in the executable.
#pragma once

#include <stdint.h>

struct swk_link {
  // edge is null until the runtime has accepted the module. place is pc as linked, plus the key.
  void (*edge)(uintptr_t pc, uintptr_t place);
  uintptr_t bias, key;
  // The module's own variables start at these two.
  const char *data, *bss;
  // A module that calls __statewalk_attach has only the fields above.

  // While this is set, the program counts its edges itself. shift turns a pc into its place.
  uint8_t *coverage;
  uintptr_t shift;
  // compare is called while *comparing is set, with integers of size bytes. constant is about the left one.
  const uint32_t *comparing;
  void (*compare)(uintptr_t pc, uint64_t left, uint64_t right, unsigned size, int constant);
};

// The start of each thread's state: its last instrumented block's address, and its hash for the next edge.
struct swk_last {
  uintptr_t pc;
  uint32_t previous;
};

// One less than the size of the coverage map. Only the program and the runtime in it can use this.
extern uint32_t __statewalk_mask __attribute__((visibility("hidden")));

static inline void swk_count_edge(uint8_t *coverage, struct swk_last *last, uintptr_t pc, uintptr_t place) {
  uint32_t block = (place * 0x9e3779b97f4a7c15) >> 40;
  uint8_t *count = &coverage[(block ^ last->previous) & __statewalk_mask];
  *count += *count != UINT8_MAX;
  last->previous = block >> 1;
  last->pc = pc;
}

void __statewalk_attach(struct swk_link *link);
void __statewalk_attach_2(struct swk_link *link);
void __statewalk_detach(struct swk_link *link);
// Reports a call to a function named in TRACE_CUSTOM_SEND or TRACE_CUSTOM_RECEIVE. buffer may be null.
void __statewalk_custom(int sends, const void *buffer);
// Reports the entry to any function, in a build with TRACE_CUSTOM_*.
void __statewalk_enter(struct swk_link *link, uintptr_t function);
