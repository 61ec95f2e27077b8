// The variables that all of the runtime shares. core.h says what each is.
#include "private.h"

struct swk_shared *swk;
pid_t swk_pid;
bool swk_looping;
uint32_t swk_memory_lock, __statewalk_mask;
__thread struct swk_thread_state __statewalk_thread __attribute__((tls_model("initial-exec")));
