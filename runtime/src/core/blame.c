// Tells a fault of the runtime's own, which is an error, from a crash of the server's, which is a finding.
//
// The runtime is to blame for a bad access in its own work (see ownWork in kit.go), for an illegal
// instruction or a division by zero anywhere in it, and for a recursion that never leaves it. The server is
// to blame for a bad access in an interposer, which follows its arguments, for a stack that runs out in one,
// and for any fault once its globals have overflowed into the runtime's.
#include "private.h"

// How far from the stack pointer an access can be that overflows the stack.
#define LARGEST_FRAME (1 << 20)

struct search {
  const siginfo_t *fault;
  // Whether the unwinder has got past the signal handler, and whether the fault is a stack overflow.
  bool reached, overflowed;
  // How many of the runtime's frames lie between the fault and the server's code, and the innermost of them.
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
  if (!search->count)
    search->innermost = pc;
  search->count++;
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
                                  : search.innermost < (uintptr_t)swk_own_work_end;
  return ours ? search.innermost : 0;
}
