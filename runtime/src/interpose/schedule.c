// The order of threads as an input. Under a schedule, a thread gives way wherever it takes a lock, wakes
// another, has been woken or has sent something. So only one at a time is in the server's code. Once all have
// stopped, the rules let the one with the lowest priority go on.
//
// A priority follows from the seed and from how far its thread has got, and not from what the others have
// done. So the order is the same with real threads and with coroutines, and a race reproduces.
#include "private.h"

// A seed also says how long its threads keep a priority: from 1 to 8 points, on average. Short runs suit a
// race within a few lines, and long ones let one thread get far ahead.
static uint32_t next_priority(uint32_t seed) {
  uint64_t draw = swk_mix(swk_mix((uint64_t)seed << 32 | swk_thread.tid) + swk_thread.switches);
  if (!swk_thread.switches++ || draw % (1 << seed % 4) == 0)
    swk_thread.priority = draw >> 32;
  return swk_thread.priority;
}

void swk_schedule_point(void) {
  if (swk_thread.inside || LOAD(swk->live.task_count) == 1 || swk_task()->state != SWK_TASK_RUNNING ||
      FETCH_ADD(swk->live.switches, 1) >= SWK_MAX_SWITCHES)
    return;
  int error = errno, cancelling;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  swk_task()->priority = next_priority(swk->live.schedule);
  do {
    swk_park_briefly(SWK_WAIT_TURN | SWK_WAIT_ORDERS);
    REAL(ppoll)(NULL, 0, NULL, NULL);
  } while (swk_unpark() != SWK_ORDER_EXPIRE);
  pthread_setcancelstate(cancelling, NULL);
  errno = error;
}
