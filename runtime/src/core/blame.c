// Tells a fault of the runtime's own from one that the server brings about in a probe, with a bad pointer or
// by running out of stack.
#include "core/core.h"

#include <unwind.h>

// How far from the stack pointer an access can be that overflows the stack.
#define LARGEST_FRAME (1 << 20)

struct search {
  const siginfo_t *fault;
  bool reached, overflowed;
  // The runtime's frames between the fault and the server's code, and the innermost of them.
  unsigned count;
  uintptr_t innermost;
};

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument) {
  struct search *search = argument;
  int interrupted = 0;
  uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
  pc -= !interrupted;
  if (interrupted && !search->reached) {
    search->reached = true;
    search->overflowed = (uintptr_t)search->fault->si_addr - (_Unwind_GetCFA(context) - PAGE) < LARGEST_FRAME;
  }
  // A bad copy is its caller's doing.
  if (!search->reached || _Unwind_GetRegionStart(context) == (uintptr_t)swk_copy)
    return _URC_NO_REASON;
  if (!swk_in_runtime(pc))
    return swk_own_module(pc) ? _URC_END_OF_STACK : _URC_NO_REASON;
  if (!search->count++)
    search->innermost = pc;
  return search->count < SWK_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// The runtime's variables follow the server's, where an overflow reaches these two first.
static bool overwritten(void) { return swk_data_start != 1 || swk_bss_start; }

uintptr_t swk_own_fault(const siginfo_t *fault) {
  bool sent = fault->si_code <= 0;
  if (sent || overwritten())
    return 0;
  struct search search = {.fault = fault};
  _Unwind_Backtrace(step, &search);
  bool of_memory = fault->si_signo == SIGSEGV || fault->si_signo == SIGBUS;
  bool ours = !of_memory          ? swk_in_runtime((uintptr_t)fault->si_addr)
              : search.overflowed ? search.count == SWK_MAX_FRAMES
                                  : search.innermost < (uintptr_t)swk_probes_start;
  return ours ? search.innermost : 0;
}
