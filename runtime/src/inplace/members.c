// The server's processes. The first plays the client, and lets each of the others run when one of its threads
// has something to do. Only one is at work at any time, and each undoes its own part of an execution.
#ifdef __x86_64__
#include "private.h"

void swk_member_join(void) {
  *swk_member() = (struct swk_member){
      .tid = RAW(gettid, 0), .preexisting = swk->loop.facts[swk_task() - swk->tasks] & SWK_FACT_PREEXISTING};
  swk_common->member_count++;
}

static void set_command(struct swk_member *member, uint32_t command) {
  STORE(member->command, command);
  RAW(futex, P(&member->command), FUTEX_WAKE, 1);
}

static void await_other(struct swk_member *member, uint32_t command) {
  while (LOAD(member->command) == command)
    RAW(futex, P(&member->command), FUTEX_WAIT, command);
}

// Returns when the member has carried out the command.
static void hand_over(struct swk_member *member, uint32_t command) {
  set_command(member, command);
  await_other(member, command);
}

_Noreturn void swk_member_serve(void) {
  for (struct swk_member *self = swk_member();; set_command(self, MEMBER_REST)) {
    await_other(self, MEMBER_REST);
    (self->command == MEMBER_RUN ? swk_coroutines_run : swk_undo)();
  }
}

// Reports whether a thread of another process may be able to go on. Only that process can look at its
// descriptors.
static bool may_go_on(const struct swk_coroutine *t) {
  if (t->state == COROUTINE_FREE || t->state == COROUTINE_STUCK)
    return false;
  if (t->state == COROUTINE_READY || swk_signals_due(t))
    return true;
  if (t->state != COROUTINE_POLLING || !t->count || t->events == swk_common->events)
    return false;
  return swk_common->members[t->process].transfers != swk_common->transfers ||
         ((swk_client_events() & POLLIN) && t->task && (swk->tasks[t->task - 1].waits & SWK_WAIT_CLIENT));
}

// Runs the threads of all processes until they wait. Returns false if the execution is over, or they have all
// ended.
bool swk_members_run(void) {
  for (;;) {
    swk_coroutines_run();
    struct swk_coroutine *next = NULL;
    bool alive = false;
    EACH_COROUTINE(t) {
      alive |= t->state != COROUTINE_FREE;
      if (!next && t->process && may_go_on(t))
        next = t;
    }
    if (!next || swk_common->over || swk_common->late)
      return alive && !swk_common->over;
    struct swk_member *member = &swk_common->members[swk_common->running = next->process];
    member->ran = true;
    hand_over(member, MEMBER_RUN);
    member->transfers = swk_common->transfers;
    swk_common->running = 0;
  }
}

// One that has not run may still have something on its descriptors.
void swk_members_undo(void) {
  for (struct swk_member *m = swk_common->members; m < swk_common->members + swk_common->member_count; m++) {
    if (m > swk_common->members && (m->ran || swk_common->disturbed))
      hand_over(m, MEMBER_UNDO);
    m->ran = false;
    m->pending = m->transfers = 0;
  }
  swk_common->transfers = 0;
}

// Passes on the agent's signal.
void swk_members_interrupt(void) {
  uint32_t running = swk_common->running;
  if (running)
    RAW(tgkill, swk->family.members[running].pid, swk_common->members[running].tid, SWK_ORDER_SIGNAL);
}

// Has this process seem to end, with a wait status.
_Noreturn void swk_member_end(int status) {
  if (swk_common->member_count == 1)
    swk_execution_end(SWK_VERDICT_FINISHED);
  if (swk_member()->preexisting)
    swk_abandon("ends a process that was there before the client");
  swk_descriptors_end();
  EACH_COROUTINE(t)
  if (t->process == swk_inplace->index)
    t->state = COROUTINE_FREE;
  const struct swk_process *parent = swk_family_end(&swk->family.members[swk_inplace->index], status);
  if (parent)
    swk_signal_send(parent - swk->family.members, SIGCHLD);
  swk_coroutines_wake(&swk->family.exits, INT32_MAX, true);
  swk_coroutines_leave();
}
#endif
