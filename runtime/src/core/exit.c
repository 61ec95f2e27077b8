// Notes where the server exits. The executor decides whether that has left it down.
#include "private.h"

// Set in a process that was started for a client, which may rightly end with the connection.
static bool for_client;

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *argument) {
  (void)argument;
  uintptr_t pc = _Unwind_GetIP(context);
  if (pc && !swk_in_runtime(pc))
    swk->exit.stack[swk->exit.depth++ % SWK_MAX_FRAMES] = pc - 1;
  return swk->exit.depth < SWK_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void swk_exit_note(void) {
  if (for_client || !swk->live.exits)
    return;
  // Whether other processes would take over is for a fork to show.
  if (swk_looping && swk->family.count > 1)
    return;
  if (swk_looping)
    swk_loop_crash(0);
  if (!SWAP_IF(swk->exit.state, SWK_CRASH_NONE, SWK_CRASH_RECORDED))
    return;
  bool inside = swk_thread.inside;
  swk_thread.inside = true;
  _Unwind_Backtrace(step, NULL);
  swk_thread.inside = inside;
}

static void exiting(int status, void *argument) {
  (void)status, (void)argument;
  swk_exit_note();
}

void swk_exit_after_fork(void) { for_client = swk->live.talking; }

// A handler also sees the calls to exit that libc makes itself, in err or once main has returned.
void swk_exit_start(void) {
  for_client = swk->settings.inetd || swk->live.talking;
  on_exit(exiting, NULL);
}
