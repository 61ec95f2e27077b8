// Processes that start and end. All of a server's are followed, so it may daemonise or fork for each client.
#include "private.h"

// These three handlers also see the forks inside libc, such as daemon's. The lock keeps the child from
// inheriting a table that another thread is changing.
static bool was_inside;

static void before_fork(void) {
  swk_admit();
  bool inside = swk_thread.inside;
  swk_thread.inside = true;
  swk_lock(&swk_memory_lock);
  was_inside = inside;
  swk_thread.child = swk_task_reserve();
  swk_thread.child_pid = swk_pid_reserve();
}

static void after_fork(void) {
  bool inside = was_inside;
  swk_unlock(&swk_memory_lock);
  swk_thread.inside = inside;
}

static void in_child(void) {
  swk_pid = REAL(getpid)();
  swk_pid_become(swk_thread.child_pid);
  swk_task_adopt(swk_thread.child);
  swk_stacks_after_fork();
  swk_random_reseed(swk_thread.child_pid);
  swk_thread.credit = 0;
  swk_threads_after_fork();
  swk_exit_after_fork();
  after_fork();
}

void swk_process_start(void) {
  // After an exec, the process keeps its ID.
  pid_t known = swk_to_repeatable(swk_pid);
  pid_t pid = known != swk_pid ? known : swk_pid_reserve();
  swk_pid_become(pid);
  swk_random_reseed(pid);
  pthread_atfork(before_fork, after_fork, in_child);
  swk_exit_start();
}

INTERPOSE pid_t fork(void) {
  pid_t pid = REAL(fork)();
  if (!swk || pid == 0)
    return pid;
  if (pid < 0) {
    STORE(swk_thread.child->state, SWK_TASK_FREE);
    return pid;
  }
  swk_pid_bind(swk_thread.child_pid, pid);
  return swk_to_repeatable(pid);
}

// A child that borrowed the parent's memory would be taken for the parent. vfork cannot be passed on from a
// function, so this holds by hand too.
INTERPOSE pid_t vfork(void) { return fork(); }

INTERPOSE void _exit(int status) {
  if (swk && swk_pid == REAL(getpid)()) {
    swk_leaks_check();
    swk_exit_note();
    swk_task_set(SWK_TASK_EXITING);
  }
  REAL(_exit)(status);
  __builtin_unreachable();
}

INTERPOSE pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
  if (!swk)
    return REAL(wait4)(pid, status, options, usage);
  int own_status;
  pid_t child = REAL(wait4)(swk_to_real(pid), &own_status, options | WNOHANG, usage);
  if (child == 0 && !(options & WNOHANG)) {
    swk_park(0, FOREVER);
    child = REAL(wait4)(swk_to_real(pid), &own_status, options, usage);
    swk_unpark();
  }
  if (child <= 0)
    return child;
  swk_child_ended(own_status);
  if (status)
    *status = own_status;
  return swk_to_repeatable(child);
}

INTERPOSE pid_t wait3(int *status, int options, struct rusage *usage) {
  return wait4(-1, status, options, usage);
}

INTERPOSE pid_t waitpid(pid_t pid, int *status, int options) { return wait4(pid, status, options, NULL); }

INTERPOSE pid_t wait(int *status) { return wait4(-1, status, 0, NULL); }

INTERPOSE int waitid(idtype_t type, id_t id, siginfo_t *info, int options) {
  int result =
      REAL(waitid)(type, type == P_PID || type == P_PGID ? (id_t)swk_to_real(id) : id, info, options);
  if (!swk || result || !info || !info->si_pid)
    return result;
  if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
    swk_child_ended(info->si_status);
  info->si_pid = swk_to_repeatable(info->si_pid);
  return result;
}

// libc starts these children without fork, so they have no Task.
static void untracked(void) {
  swk_admit();
  if (swk)
    STORE(swk->live.untracked, 1);
}

#define SPAWNER(name)                                                                                        \
  INTERPOSE int name(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,             \
                     const posix_spawnattr_t *attributes, char *const argv[], char *const environment[]) {   \
    untracked();                                                                                             \
    return REAL(name)(pid, program, actions, attributes, argv, environment);                                 \
  }
SPAWNER(posix_spawn)
SPAWNER(posix_spawnp)

INTERPOSE FILE *popen(const char *command, const char *mode) {
  untracked();
  return REAL(popen)(command, mode);
}

INTERPOSE int system(const char *command) {
  untracked();
  int status = REAL(system)(command);
  if (swk && command && status > 0)
    swk_child_ended(status);
  return status;
}
