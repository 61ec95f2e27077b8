// The template: it forks a copy for each execution, which goes back to waiting for the client.
#include "private.h"

// The server's fork handlers must not run: as far as it knows, nothing has forked.
static pid_t quiet_fork(void) {
#if __GLIBC_PREREQ(2, 34)
  return REAL(_Fork)();
#else
  return REAL(syscall)(SYS_clone, SIGCHLD, 0, 0, 0, 0);
#endif
}

// The last template to get here tells the executor that all are ready for the next execution, or are spoiled.
static void announce(const char *spoiled) {
  struct swk_template *all = &swk->template;
  if (spoiled)
    swk_copy(all->reason, spoiled, MIN(strlen(spoiled) + 1, sizeof all->reason));
  if (FETCH_ADD(all->restoring, -1) > 1)
    return;
  STORE(all->state, all->reason[0] ? SWK_TEMPLATE_SPOILED : SWK_TEMPLATE_IDLE);
  swk_ring();
}

// Tells the copy of the parent what the kernel would have.
static void report(struct swk_process *self, int status) {
  const struct swk_process *parent = swk_family_end(self, status);
  if (parent && parent->pid > 0) {
    REAL(kill)(parent->pid, SIGCHLD);
    swk_futex_wake(&swk->family.exits);
  }
  STORE(self->reported, 1);
  if (swk->family.count > 1)
    swk_ring();
}

// Waits until all processes of the execution are gone, also those of the other templates.
static void await_copies(struct swk_process *self, pid_t copy) {
  int status;
  for (pid_t child; (child = REAL(wait4)(-1, &status, __WALL, NULL)) > 0;) {
    swk_child_ended(status);
    if (child == copy)
      report(self, status);
  }
  uint32_t *running = &swk->template.running;
  if (FETCH_ADD(*running, -1) == 1 && swk->family.count > 1)
    swk_futex_wake(running);
  for (uint32_t seen; (seen = LOAD(*running));)
    swk_futex_wait(running, seen);
}

// Returns in each copy.
static void serve(struct swk_process *self) {
  struct swk_template *all = &swk->template;
  const char *spoiled = swk_threads_check() ?: swk_inherited_save() ?: swk_mappings_save();
  for (uint32_t round = LOAD(all->round);; round++) {
    announce(spoiled);
    while (LOAD(all->round) == round)
      swk_futex_wait(&all->round, round);
    pid_t copy = quiet_fork();
    if (copy == 0)
      return;
    STORE(self->pid, copy);
    await_copies(self, copy);
    swk_mappings_restore();
    swk_inherited_relock();
    swk_lock(&all->lock);
    spoiled = copy < 0 ? "the system refused to fork" : swk_inherited_restore();
    swk_unlock(&all->lock);
  }
}

// All signals are blocked, until the thread returns from the one that has stopped it.
void swk_serve_copies(void) {
  uint32_t index = swk_thread.task->process;
  struct swk_process *self = &swk->family.members[index];
  struct itimerval timer;
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, &timer);
  // The template is itself a copy, and so has no children but the execution's.
  pid_t template = quiet_fork();
  if (template <0)
    announce("the system refused to fork");
  if (template)
    swk_freeze();
  swk->template.pids[index] = REAL(getpid)();
  // The template must see its children end, whatever the server does about SIGCHLD.
  struct sigaction on_child;
  REAL(sigaction)(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
  REAL(prctl)(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  serve(self);

  swk_pid = REAL(getpid)();
  // What the copy sends to its group must not reach the template.
  REAL(setpgid)(0, 0);
  swk_pid_rebind(self->parent);
  swk_coverage_refresh();
  swk_inherited_renew();
  if (timerisset(&timer.it_value))
    setitimer(ITIMER_REAL, &timer, NULL);
  REAL(sigaction)(SIGCHLD, &on_child, NULL);
  swk_unused_stack_spoiled();
  swk_threads_revive();
}
