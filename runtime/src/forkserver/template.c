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

// Tells the executor that the template is ready for the next execution, or why it is spoiled.
static void announce(const char *spoiled) {
  if (spoiled)
    swk_copy(swk->template.reason, spoiled, MIN(strlen(spoiled) + 1, sizeof swk->template.reason));
  STORE(swk->template.state, spoiled ? SWK_TEMPLATE_SPOILED : SWK_TEMPLATE_IDLE);
  swk_ring();
}

void swk_serve_copies(void) {
  sigset_t all, mask;
  sigfillset(&all);
  REAL(pthread_sigmask)(SIG_SETMASK, &all, &mask);
  // The template must see its children end, whatever the server does about SIGCHLD.
  struct sigaction on_child;
  REAL(sigaction)(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
  REAL(prctl)(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  struct itimerval timer;
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, &timer);

  const char *spoiled = swk_inherited_save();
  if (!spoiled)
    spoiled = swk_mappings_save();
  for (;;) {
    announce(spoiled);
    uint32_t *state = &swk->template.state;
    for (uint32_t seen = LOAD(*state); seen != SWK_TEMPLATE_BUSY; seen = LOAD(*state))
      REAL(syscall)(SYS_futex, state, FUTEX_WAIT, seen, NULL, NULL, 0);
    pid_t copy = quiet_fork();
    if (copy == 0)
      break;
    for (int status; REAL(wait4)(-1, &status, __WALL, NULL) > 0;)
      swk_child_ended(status);
    swk_mappings_restore();
    spoiled = copy < 0 ? "the system refused to fork" : swk_inherited_restore();
  }

  swk_pid = REAL(getpid)();
  // What the copy sends to its group must not reach the template.
  REAL(setpgid)(0, 0);
  swk_pid_rebind();
  swk_task_adopt(swk_thread.task);
  swk_threads_drop();
  swk_coverage_refresh();
  swk_inherited_renew();
  if (timerisset(&timer.it_value))
    setitimer(ITIMER_REAL, &timer, NULL);
  REAL(sigaction)(SIGCHLD, &on_child, NULL);
  REAL(pthread_sigmask)(SIG_SETMASK, &mask, NULL);
  swk_unused_stack_spoiled();
}
