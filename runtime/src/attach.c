// Connects each instrumented module to the runtime. Its stub calls these as it is loaded and unloaded.
#include "forkserver/forkserver.h"
#include "interpose/interpose.h"

static bool is_program(const struct swk_link *link) {
  return swk_own_module((uintptr_t)link) == swk_own_module((uintptr_t)swk_edge);
}

static void attach(struct swk_link *link, bool whole) {
  struct swk_own_module own = {.link = link, .whole = whole};
  if (!swk || !swk_module_add(&own))
    return;
  link->bias = own.bias;
  link->key = own.key;
  if (whole) {
    link->shift = own.key - own.bias;
    link->compare = swk_compare_integers;
    link->comparing = &swk->live.comparing;
  }
  link->edge = swk_edge;
  swk_coverage_refresh();
  swk_modules_publish();
  // The libraries are ready by now, and none of the program's own code has run.
  if (is_program(link)) {
    swk_crypto_start();
    swk_inetd_start();
    swk_unused_stack_spoiled();
  }
}

// Libraries that an earlier version has built call this.
FOR_STUB void __statewalk_attach(struct swk_link *link) { attach(link, false); }

FOR_STUB void __statewalk_attach_2(struct swk_link *link) { attach(link, true); }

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
