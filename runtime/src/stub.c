// Linked into every instrumented module, ahead of the module's own objects. It needs nothing from the
// runtime at link time, so a library links under --no-undefined and works in any program.
#include "link.h"

#pragma weak __statewalk_attach
#pragma weak __statewalk_detach
#pragma weak __statewalk_custom
#pragma weak __statewalk_enter
#define HIDDEN __attribute__((visibility("hidden")))

static char __statewalk_data = 1;
static char __statewalk_bss;
static struct swk_link __statewalk_link;

HIDDEN void __sanitizer_cov_trace_pc(void) {
  uintptr_t pc = (uintptr_t)__builtin_return_address(0);
  if (__statewalk_link.edge)
    __statewalk_link.edge(pc, pc - __statewalk_link.bias + __statewalk_link.key);
}

HIDDEN __attribute__((weak)) void __cyg_profile_func_enter(void *function, void *caller) {
  (void)caller;
  if (__statewalk_link.edge)
    __statewalk_enter(&__statewalk_link, (uintptr_t)function);
}

// The generated wrappers of custom I/O functions call this.
HIDDEN void __statewalk_wrapped(int sends, const void *buffer) {
  if (__statewalk_link.edge)
    __statewalk_custom(sends, buffer);
}

__attribute__((constructor(101))) static void attach(void) {
  __statewalk_link.data = &__statewalk_data;
  __statewalk_link.bss = &__statewalk_bss;
  if (__statewalk_attach)
    __statewalk_attach(&__statewalk_link);
}

__attribute__((destructor(101))) static void detach(void) {
  if (__statewalk_detach)
    __statewalk_detach(&__statewalk_link);
}
