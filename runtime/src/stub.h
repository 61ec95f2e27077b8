// What ties the stub in an instrumented module to the runtime in the executable.
#pragma once

#include <stdint.h>

struct swk_link {
  // edge is null until the runtime has accepted the module. place is pc as linked plus the module's key, and
  // so is the same wherever the module is loaded.
  void (*edge)(uintptr_t pc, uintptr_t place);
  uintptr_t bias, key;
  // The module's own variables start at these two.
  const char *data, *bss;
  // While this is set, the program counts its edges itself. shift turns a pc into its place.
  uint8_t *coverage;
  uintptr_t shift;
  // compare is called while *comparing is set, with integers of size bytes. constant says that left is one.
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

// An edge's ID hashes the places of two blocks in a row, as in AFL. Its count stops at 255.
static inline void swk_count_edge(uint8_t *coverage, struct swk_last *last, uintptr_t pc, uintptr_t place) {
  uint32_t block = (place * 0x9e3779b97f4a7c15) >> 40;
  uint8_t *count = &coverage[(block ^ last->previous) & __statewalk_mask];
  *count += *count != UINT8_MAX;
  last->previous = block >> 1;
  last->pc = pc;
}

void __statewalk_attach_2(struct swk_link *link);
void __statewalk_detach(struct swk_link *link);
// Reports a call to a function named in TRACE_CUSTOM_SEND or TRACE_CUSTOM_RECEIVE. buffer may be null.
void __statewalk_custom(int sends, const void *buffer);
// Reports the entry to any function, in a build with TRACE_CUSTOM_*.
void __statewalk_enter(struct swk_link *link, uintptr_t function);

// clang-format off
// The functions that an allocator in the program replaces. The program is linked with --wrap for each.
#define SWK_ALLOCATOR(X) \
  X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(malloc_usable_size)

// SWK_WRAP(name, sends, buffer) defines __wrap_name for a custom I/O function. It reports the call, and then
// jumps to the real function with every argument as it was. buffer is the index of an integer or pointer
// argument, or -1.
#ifdef __x86_64__
#define SWK_WRAP(name, sends, buffer) __asm__( \
  ".pushsection .text\n.globl __wrap_" #name "\n.hidden __wrap_" #name "\n__wrap_" #name ":\n.cfi_startproc\n" \
  "sub $184, %rsp\n.cfi_adjust_cfa_offset 184\n" \
  ".set at, 0\n.irp r, rdi, rsi, rdx, rcx, r8, r9, rax\nmov %\\r, at(%rsp)\n.set at, at + 8\n.endr\n" \
  ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups %xmm\\n, 56 + 16 * \\n(%rsp)\n.endr\n" \
  "mov $" #sends ", %edi\nxor %esi, %esi\n" \
  ".if " #buffer " >= 0\nmov 8 * " #buffer "(%rsp), %rsi\n.endif\n" \
  "call __statewalk_wrapped\n" \
  ".set at, 0\n.irp r, rdi, rsi, rdx, rcx, r8, r9, rax\nmov at(%rsp), %\\r\n.set at, at + 8\n.endr\n" \
  ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups 56 + 16 * \\n(%rsp), %xmm\\n\n.endr\n" \
  "add $184, %rsp\n.cfi_adjust_cfa_offset -184\n" \
  "jmp *__real_" #name "@GOTPCREL(%rip)\n.cfi_endproc\n.popsection\n");
#else
#define SWK_WRAP(name, sends, buffer) _Static_assert(0, "TRACE_CUSTOM_SEND and TRACE_CUSTOM_RECEIVE need x86-64");
#endif
// clang-format on
