// The probes: the functions that the compiler calls for coverage and comparisons. The stub is linked into
// every instrumented module, ahead of the module's own objects. In a library it needs nothing from the
// runtime at link time, so the library links under --no-undefined and works in any program.
#include "stub.h"

#pragma weak __statewalk_attach_2
#pragma weak __statewalk_offer
#pragma weak __statewalk_detach
#pragma weak __statewalk_custom
#pragma weak __statewalk_enter
#define HIDDEN __attribute__((visibility("hidden")))

#ifdef SWK_PROGRAM
// The program's own calls are wrapped, and would no longer make the linker take an allocator from a library.
#define NEED(name) __asm__(".globl __real_" #name);
SWK_ALLOCATOR(NEED)
// Keeps libgcc_s loaded, which glibc would otherwise load in each execution in which a thread exits.
__asm__(".globl _Unwind_Backtrace");
#endif

// These two come first among the module's variables, and so mark where those start.
static char __statewalk_data = 1;
static char __statewalk_bss;
static struct swk_link __statewalk_link;

HIDDEN void __sanitizer_cov_trace_pc(void) {
  uintptr_t pc = (uintptr_t)__builtin_return_address(0);
#ifdef SWK_PROGRAM
  extern __thread struct swk_last __statewalk_thread __attribute__((tls_model("local-exec")));
  if (__builtin_expect(__statewalk_link.coverage != 0, 1)) {
    swk_count_edge(__statewalk_link.coverage, &__statewalk_thread, pc, pc + __statewalk_link.shift);
    return;
  }
#endif
  if (__statewalk_link.edge)
    __statewalk_link.edge(pc, pc + __statewalk_link.shift);
}

#define COMPARING __builtin_expect(__statewalk_link.comparing &&*__statewalk_link.comparing, 0)
#define CALLER ((uintptr_t)__builtin_return_address(0))

// clang-format off
#define TRACE(size, type) \
  HIDDEN void __sanitizer_cov_trace_cmp##size(type left, type right) { \
    if (COMPARING) __statewalk_link.compare(CALLER, left, right, size, 0); else swk_probe_end(CALLER); } \
  HIDDEN void __sanitizer_cov_trace_const_cmp##size(type left, type right) { \
    if (COMPARING) __statewalk_link.compare(CALLER, left, right, size, 1); else swk_probe_end(CALLER); }
TRACE(1, uint8_t)
TRACE(2, uint16_t)
TRACE(4, uint32_t)
TRACE(8, uint64_t)
// clang-format on

static __attribute__((noinline)) void compare_cases(uintptr_t pc, uint64_t value, const uint64_t *cases) {
  for (uint64_t i = 0; i < cases[0]; i++)
    __statewalk_link.compare(pc + (i << 48), cases[2 + i], value, cases[1] / 8, 1);
}

// cases has their number and their width in bits, and then their values.
HIDDEN void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t *cases) {
  if (!COMPARING)
    swk_probe_end(CALLER);
  else if (*__statewalk_link.comparing == SWK_ONLY_SITES)
    __statewalk_link.compare(CALLER, value, value, sizeof value, 0);
  else
    compare_cases(CALLER, value, cases);
}

// gcc calls these too.
HIDDEN void __sanitizer_cov_trace_cmpf(float left, float right) { (void)left, (void)right; }
HIDDEN void __sanitizer_cov_trace_cmpd(double left, double right) { (void)left, (void)right; }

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

static const struct swk_probes probes = {
    __sanitizer_cov_trace_pc,
    {__sanitizer_cov_trace_cmp1, __sanitizer_cov_trace_cmp2, __sanitizer_cov_trace_cmp4,
     __sanitizer_cov_trace_cmp8, __sanitizer_cov_trace_const_cmp1, __sanitizer_cov_trace_const_cmp2,
     __sanitizer_cov_trace_const_cmp4, __sanitizer_cov_trace_const_cmp8, __sanitizer_cov_trace_switch}};

__attribute__((constructor(101))) static void attach(void) {
  __statewalk_link.data = &__statewalk_data;
  __statewalk_link.bss = &__statewalk_bss;
  if (__statewalk_attach_2)
    __statewalk_attach_2(&__statewalk_link);
  if (__statewalk_offer)
    __statewalk_offer(&__statewalk_link, &probes);
}

__attribute__((destructor(101))) static void detach(void) {
  if (__statewalk_detach)
    __statewalk_detach(&__statewalk_link);
}
