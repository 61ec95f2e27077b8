// Brings back in a forked copy the threads that the fork has dropped.
#include "private.h"

// The flags that glibc starts a thread with. The kernel writes the new ID where glibc keeps it.
#define AS_THREAD                                                                                            \
  (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS |         \
   CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

static bool is_other(const struct swk_stopped *thread) { return thread && thread->task != swk_thread.task; }

const char *swk_threads_check(void) {
  for (size_t i = 0; i < MIN(swk->live.task_count, SWK_MAX_TASKS); i++)
    if (is_other(swk_stopped[i]) && !swk_stopped[i]->tid_address)
      return "the server has threads, and the kernel lacks CONFIG_CHECKPOINT_RESTORE to bring them back in a "
             "fork";
  return NULL;
}

static int revived(void *argument) {
  const struct swk_stopped *thread = argument;
  REAL(syscall)(SYS_set_robust_list, thread->robust_list, thread->robust_size);
  swk_stopped_go_on(thread);
  swk_stopped_return(thread);
}

void swk_threads_revive(void) {
  for (size_t i = 0; i < MIN(swk->live.task_count, SWK_MAX_TASKS); i++) {
    struct swk_stopped *thread = swk_stopped[i];
    if (!is_other(thread))
      continue;
    // It starts on its own stack, below all that is still needed.
    void *stack = (void *)((uintptr_t)thread / 16 * 16);
    if (REAL(clone)(revived, stack, AS_THREAD, thread, thread->tid_address, thread->tls,
                    thread->tid_address) < 0)
      swk_give_up(SWK_OWN_REFUSED);
  }
}
