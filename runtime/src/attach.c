// Connects each instrumented module to the runtime. Its stub calls these as it is loaded and unloaded.
#include "interpose/interpose.h"

static bool is_program(const struct swk_link *link) {
  return swk_own_module((uintptr_t)link) == swk_own_module((uintptr_t)swk_edge);
}

// Accepts the client for a server that expects it on standard input. Doing that inside the server's process
// lets it be forked from here, like any other at its first wait for a client.
static void play_inetd(void) {
  // After an exec, the client is there already.
  if (!swk->settings.inetd || swk_role(STDIN_FILENO) != SWK_LISTENER)
    return;
  int client = accept4(STDIN_FILENO, NULL, NULL, 0);
  if (client < 0 || dup2(client, STDIN_FILENO) < 0 || dup2(client, STDOUT_FILENO) < 0)
    REAL(_exit)(1);
  REAL(close)(client);
}

// The number in the name is that of struct swk_link's layout, which a library has built in.
FOR_STUB void __statewalk_attach_2(struct swk_link *link) {
  struct swk_own_module own = {.link = link};
  if (!swk || !swk_module_add(&own))
    return;
  link->bias = own.bias;
  link->key = own.key;
  link->shift = own.key - own.bias;
  link->compare = swk_compare_integers;
  link->comparing = &swk->live.comparing;
  swk_coverage_refresh();
  swk_modules_publish();
  // The libraries are ready by now, and none of the program's own code has run.
  if (is_program(link)) {
    swk_crypto_start();
    play_inetd();
    swk_unused_stack_spoiled();
  }
}

FOR_STUB void __statewalk_offer(const struct swk_link *link, const struct swk_probes *probes) {
  for (size_t i = 0; i < swk_own_module_count; i++)
    if (swk_own_modules[i].link == link)
      swk_own_modules[i].probes = probes;
}

FOR_STUB void __statewalk_detach(struct swk_link *link) {
  if (!swk)
    return;
  if (!is_program(link)) {
    swk_module_remove(link);
    return;
  }
  // The program itself is detached only by exit.
  swk_leaks_check();
  swk_task_set(SWK_TASK_EXITING);
}
