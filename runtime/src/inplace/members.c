// The server's processes. The first plays the client, and lets each of the others run when one of its threads
// has something to do. Only one is at work at any time, and each undoes its own part of an execution. A fork
// in an execution is real, and makes a temporary member.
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
    bool undoes = self->command == MEMBER_UNDO;
    (undoes ? swk_undo : swk_coroutines_run)();
    if (undoes && swk_inplace->temporary) {
      set_command(self, MEMBER_REST);
      RAW(exit_group, 0);
    }
  }
}

static _Noreturn void start_serving(void) {
  set_command(swk_member(), MEMBER_REST);
  swk_member_serve();
}

// Stands in for a clone that shares nothing. The child runs no code of the server's before its turn comes.
long swk_member_fork(uint64_t flags, long parent_tid, long child_tid) {
  uint32_t index = swk_common->member_count, forker = swk_inplace->index;
  if (index == SWK_MAX_PROCESSES || swk_inplace->unforkable)
    swk_abandon("starts more processes than the loop has room for");
  struct swk_coroutine *thread = swk_coroutine_copy(index);
  struct swk_member *child = &swk_common->members[index];
  *child = (struct swk_member){.command = MEMBER_RUN, .forker = forker + 1, .ran = true};
  swk_pages_open(flags & CLONE_PARENT_SETTID ? parent_tid : 0, sizeof(pid_t));
  swk_pages_open(flags & CLONE_CHILD_SETTID ? child_tid : 0, sizeof(pid_t));
  // Its real end must send no signal.
  long pid = RAW(clone, flags & (CLONE_PARENT_SETTID | CLONE_CHILD_SETTID), 0, parent_tid, child_tid);
  if (pid < 0)
    swk_abandon("starts more processes than the system allows");
  if (!pid) {
    swk_inplace->index = index;
    swk_inplace->temporary = true;
    child->tid = RAW(gettid, 0);
    swk_traps_dispatch();
    swk_pages_release();
    swk_coroutine_become(thread, start_serving);
    return 0;
  }
  await_other(child, MEMBER_RUN);
  bool repeats = swk_has(SWK_FEATURE_PID) && swk_thread.child_pid;
  swk->family.members[index] = (struct swk_process){
      .id = repeats ? swk_thread.child_pid : pid, .parent = swk->family.members[forker].id, .pid = pid};
  swk->family.count = ++swk_common->member_count;
  swk_descriptors_inherit();
  return pid;
}

// Waits until the children that this process has forked are gone, with all that they had open.
void swk_member_reap(void) {
  for (uint32_t i = swk_inplace->index + 1; i < swk_common->member_count; i++)
    if (swk_common->members[i].forker == swk_inplace->index + 1)
      RAW(wait4, swk->family.members[i].pid, 0, __WALL);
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

// Children come before their parents. One that has not run may still have something on its descriptors.
void swk_members_undo(void) {
  for (struct swk_member *m = swk_common->members + swk_common->member_count; m-- > swk_common->members;) {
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
  swk_descriptors_end();
  EACH_COROUTINE(t)
  if (t->process == swk_inplace->index)
    t->state = COROUTINE_FREE;
  const struct swk_process *parent = swk_family_end(&swk->family.members[swk_inplace->index], status);
  // Whether the server is down is for a fork to show. If a worker ends, its master's answer shows as
  // coverage.
  if (!parent && swk_member()->preexisting)
    swk_abandon("ends a process that was there before the client");
  if (parent)
    swk_signal_send(parent - swk->family.members, SIGCHLD);
  swk_coroutines_wake(&swk->family.exits, INT32_MAX, true);
  swk_coroutines_leave();
}
#endif
