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

// With this in *comparing, compare wants only to know of the call, and gets a switch as one comparison.
#define SWK_ONLY_SITES 2

// Where a module's probes are, so that the runtime can tell a call to one from any other.
struct swk_probes {
  const void *edge, *comparisons[9];
};

// The start of each thread's state: its last instrumented block's address, and its hash for the next edge.
struct swk_last {
  uintptr_t pc;
  uint32_t previous;
};

// One less than the size of the coverage map. Only the program and the runtime in it can use this.
extern uint32_t __statewalk_mask __attribute__((visibility("hidden")));

// What a probe leaves on the stack may end up in an uninitialised variable, so it is the same however the
// server is run: the return address, and no frame. It leaves that address in %rax too, which clang pushes to
// make room.
static inline void swk_probe_end(uintptr_t pc) {
#ifdef __x86_64__
  __asm__ volatile("" : : "a"(pc) : "memory");
#else
  (void)pc;
#endif
}

static inline uint32_t swk_block_hash(uintptr_t place) { return (place * 0x9e3779b97f4a7c15) >> 40; }

// An edge's ID hashes the places of two blocks in a row, as in AFL. Its count stops at 255. The counters that
// inplace/translate.c writes do the same.
static inline void swk_count_edge(uint8_t *coverage, struct swk_last *last, uintptr_t pc, uintptr_t place) {
  uint32_t block = swk_block_hash(place);
  uint8_t *count = &coverage[(block & __statewalk_mask) ^ last->previous];
  *count += *count != UINT8_MAX;
  last->previous = block >> 1 & __statewalk_mask;
  last->pc = pc;
  swk_probe_end(pc);
}

void __statewalk_attach_2(struct swk_link *link);
// Follows the attachment. A module that does not call this keeps the calls to its probes.
void __statewalk_offer(const struct swk_link *link, const struct swk_probes *probes);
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
