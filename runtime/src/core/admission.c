// The limit on threads and processes. The runtime counts those that start, and the executor those that live.
// It has to keep up, so once so many have started that the limit may be reached, the next ones wait for it.
#include "core/core.h"

#include <linux/futex.h>

// Returns when the thread may start another thread or process.
void swk_admit(void) {
  // A loop has a far lower limit of its own.
  if (!swk || !swk->live.talking || swk_looping)
    return;
  int error = errno;
  uint32_t number = FETCH_ADD(swk->live.started, 1);
  for (uint32_t ended;
       ended = LOAD(swk->live.ended), ended == SWK_REFUSED || number >= SWK_MAX_LIVING + ended;) {
    if (ended == SWK_REFUSED) {
      STORE(swk_task()->order, SWK_ORDER_STACK);
      REAL(syscall)(SYS_tgkill, REAL(getpid)(), REAL(gettid)(), SWK_ORDER_SIGNAL);
      swk_freeze();
    }
    STORE(swk->live.held, 1);
    swk_ring();
    REAL(syscall)(SYS_futex, &swk->live.ended, FUTEX_WAIT, ended, NULL, NULL, 0);
  }
  errno = error;
}
