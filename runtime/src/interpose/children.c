// Waits for children. The kernel tells of those that were forked for this execution. The others are in the
// Family: those of a forked copy belong to their templates, and those of the in-place loop never really end.
#include "private.h"

#define EACH_MEMBER(p)                                                                                       \
  for (struct swk_process *p = swk->family.members;                                                          \
       p < swk->family.members + MIN(swk->family.count, SWK_MAX_PROCESSES); p++)

void swk_family_join(uint32_t index) {
  swk->family.members[index] = (struct swk_process){.id = getpid(), .parent = getppid(), .pid = swk_pid};
}

struct swk_process *swk_family_end(struct swk_process *child, int status) {
  child->status = status;
  STORE(child->state, SWK_PROCESS_ENDED);
  FETCH_ADD(swk->family.exits, 1);
  EACH_MEMBER(p)
  if (p->id == child->parent && LOAD(p->state) == SWK_PROCESS_LIVING)
    return p;
  return NULL;
}

// Returns a child that has ended, or else one that lives, or null. Any group counts as all of the children.
static struct swk_process *find(pid_t wanted) {
  struct swk_process *living = NULL;
  EACH_MEMBER(p) {
    uint32_t state = LOAD(p->state);
    if (state == SWK_PROCESS_REAPED || p->parent != getpid() || (wanted > 0 && p->id != wanted))
      continue;
    if (state == SWK_PROCESS_ENDED)
      return p;
    living = p;
  }
  return living;
}

static void describe(siginfo_t *info, pid_t child, int status) {
  info->si_signo = SIGCHLD;
  info->si_pid = child;
  info->si_code = WIFEXITED(status) ? CLD_EXITED : CLD_KILLED;
  info->si_status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

void swk_family_describe(siginfo_t *info) {
  const struct swk_process *child = info->si_signo == SIGCHLD && info->si_code == SI_USER ? find(-1) : NULL;
  if (child && child->state == SWK_PROCESS_ENDED)
    describe(info, child->id, child->status);
}

// Does what waitpid does, for the children in the Family.
static pid_t await_member(pid_t wanted, int *status, int options) {
  for (;;) {
    uint32_t exits = LOAD(swk->family.exits);
    struct swk_process *child = find(wanted);
    if (!child)
      return swk_fail(ECHILD);
    if (SWAP_IF(child->state, SWK_PROCESS_ENDED,
                options & WNOWAIT ? SWK_PROCESS_ENDED : SWK_PROCESS_REAPED)) {
      *status = child->status;
      return child->id;
    }
    if (options & WNOHANG)
      return 0;
    if (PARKED(0, swk_futex_wait(&swk->family.exits, exits)) && errno == EINTR)
      return -1;
  }
}

// Finishes a wait, given what the kernel has answered without blocking. `blocking` asks it again. While a
// thread blocks there, it learns of a member's end only through a handler of SIGCHLD.
#define AWAIT(found, wanted, status, options, blocking)                                                      \
  ({                                                                                                         \
    pid_t child_ = found;                                                                                    \
    if (!child_ && await_member(wanted, status, WNOHANG | WNOWAIT) > 0)                                      \
      child_ = swk_fail(ECHILD);                                                                             \
    if (!child_ && !(options & WNOHANG))                                                                     \
      child_ = PARKED(0, blocking);                                                                          \
    child_ < 0 && errno == ECHILD ? await_member(wanted, status, options) : swk_to_repeatable(child_);       \
  })

INTERPOSE pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  if (!swk)
    return REAL(wait4)(pid, status, options, usage);
  int own_status, error = errno;
  struct rusage own_usage = {0};
  pid_t real = swk_to_real(pid);
  pid_t child = AWAIT(REAL(wait4)(real, &own_status, options | WNOHANG, &own_usage), pid, &own_status,
                      options, REAL(wait4)(real, &own_status, options, &own_usage));
  if (child >= 0)
    errno = error;
  if (child <= 0)
    return child;
  swk_child_ended(own_status);
  if (status)
    *status = own_status;
  if (usage)
    *usage = own_usage;
  return child;
}

INTERPOSE pid_t wait3(int *status, int options, struct rusage *usage) {
  return wait4(-1, status, options, usage);
}
INTERPOSE pid_t waitpid(pid_t pid, int *status, int options) { return wait4(pid, status, options, NULL); }
INTERPOSE pid_t wait(int *status) { return wait4(-1, status, 0, NULL); }

INTERPOSE int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
  if (!swk)
    return REAL(waitid)(type, id, info, options);
  id_t real = type == P_PID || type == P_PGID ? (id_t)swk_to_real(id) : id;
  siginfo_t own = {0};
  int status = 0;
  pid_t child =
      AWAIT(REAL(waitid)(type, real, &own, options | WNOHANG) ?: own.si_pid, type == P_PID ? (pid_t)id : -1,
            &status, options, REAL(waitid)(type, real, &own, options) ?: own.si_pid);
  if (child < 0)
    return -1;
  if (child && !own.si_pid)
    describe(&own, child, status);
  if (own.si_code == CLD_KILLED || own.si_code == CLD_DUMPED)
    swk_child_ended(own.si_status);
  own.si_pid = child;
  if (info)
    *info = own;
  return 0;
}
