// What ties an instrumented module to the runtime in the executable.
#pragma once

#include <stdint.h>

struct swk_link {
  // edge is null until the runtime has accepted the module. place is pc as linked, plus the key.
  void (*edge)(uintptr_t pc, uintptr_t place);
  uintptr_t bias, key;
  // The module's own variables start at these two.
  const char *data, *bss;
};

void __statewalk_attach(struct swk_link *link);
void __statewalk_detach(struct swk_link *link);
// Reports a call to a function named in TRACE_CUSTOM_SEND or TRACE_CUSTOM_RECEIVE. buffer may be null.
void __statewalk_custom(int sends, const void *buffer);
// Reports the entry to any function, in a build with TRACE_CUSTOM_*.
void __statewalk_enter(struct swk_link *link, uintptr_t function);
