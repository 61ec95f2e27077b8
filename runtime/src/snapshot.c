// Copies the server's memory to shared memory, where it outlives a crash: the paper's dump_current_state.
#include "runtime.h"

// A block may hold a guard page, as a coroutine's stack does. What cannot be read counts as zeros.
static void copy_readable(uint8_t *to, uintptr_t from, size_t size) {
  sigjmp_buf recovery;
  volatile size_t done = 0;
  volatile bool faulted = false;
  if (sigsetjmp(recovery, 0)) {
    faulted = true;
    swk_signals_unblock();
  }
  swk_thread.recovery = &recovery;
  for (; done < size; faulted = false) {
    size_t part = MIN(size - done, PAGE - (from + done) % PAGE);
    if (faulted)
      memset(to + done, 0, part);
    else
      swk_copy(to + done, (const void *)(from + done), part);
    done += part;
  }
  swk_thread.recovery = NULL;
}

void swk_dump(struct swk_snapshot *snapshot, struct swk_dump dump, const void *extra, size_t extra_size) {
  uint64_t used = snapshot->used;
  if (snapshot->count >= SWK_MAX_DUMPS || used + dump.size + extra_size > sizeof snapshot->data) {
    snapshot->truncated = 1;
    return;
  }
  copy_readable(snapshot->data + used, dump.address, dump.size);
  swk_copy(snapshot->data + used + dump.size, extra, extra_size);
  snapshot->used = used + dump.size + extra_size;
  snapshot->dumps[snapshot->count++] = dump;
}

// The executor lists a module's holes in order of address.
static void dump_globals(struct swk_snapshot *snapshot, const struct swk_own_module *module, uintptr_t start,
                         uintptr_t end) {
  struct swk_dump dump = {.site = module->start, .storage = SWK_STORAGE_GLOBAL};
  for (uint32_t i = 0; i < MIN(swk->holes.count, SWK_MAX_PLACES); i++) {
    const struct swk_place *hole = &swk->holes.places[i];
    uintptr_t address = module->bias + hole->offset;
    if (hole->key != module->key || address < start || address >= end)
      continue;
    dump.address = start;
    dump.size = address - start;
    swk_dump(snapshot, dump, NULL, 0);
    snapshot->truncated = 1;
    start = address + hole->size;
  }
  dump.address = start;
  dump.size = end - start;
  if (start < end)
    swk_dump(snapshot, dump, NULL, 0);
}

void swk_snapshot(int moment) {
  if (!swk_tracing() || swk->live.records_only || swk_thread.inside)
    return;
  int error = errno;
  swk_thread.inside = true;
  if (!swk_thread.ending)
    swk_stack_record();
  if (swk->live.serving == swk_pid) {
    struct swk_snapshot *snapshot = &swk->snapshots[moment - 1];
    swk_modules_publish();
    swk_lock(&swk_memory_lock);
    // A waiting snapshot from before the reply is out of date.
    STORE(swk->snapshots[SWK_MOMENT_WAIT - 1].complete, 0);
    STORE(snapshot->complete, 0);
    snapshot->count = snapshot->truncated = snapshot->used = 0;
    swk_stacks_dump(snapshot);
    for (const struct swk_own_module *m = swk_own_modules; m < swk_own_modules + swk_own_module_count; m++) {
      // In the program, the runtime's variables follow the server's, and common ones come after both.
      bool program = m == swk_own_module((uintptr_t)&swk_data_start);
      dump_globals(snapshot, m, (uintptr_t)m->link->data, program ? (uintptr_t)&swk_data_start : m->data_end);
      if (program)
        dump_globals(snapshot, m, (uintptr_t)m->link->bss, (uintptr_t)&swk_bss_start);
      dump_globals(snapshot, m, (uintptr_t)(program ? &__statewalk_bss_end : m->link->bss), m->bss_end);
    }
    swk_blocks_dump(snapshot);
    STORE(snapshot->complete, 1);
    swk_unlock(&swk_memory_lock);
  }
  swk_thread.inside = false;
  errno = error;
}
