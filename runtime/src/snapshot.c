// Copies the server's memory to shared memory, where it outlives a crash: the paper's dump_current_state.
#include "runtime.h"

static bool is_blank(uintptr_t stretch) {
  typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));
  enum { RUN = 16 };
  for (const vector *v = (vector *)stretch; v < (vector *)(stretch + SWK_STRETCH); v += RUN) {
    vector any = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < RUN; i++) any |= v[i];
    if (any[0] | any[1])
      return false;
  }
  return true;
}

// Writes within one stretch of the data. from is 0 for zeros.
static void put(struct swk_snapshot *snapshot, size_t at, uintptr_t from, size_t size) {
  uint8_t *filled = &snapshot->filled[at / SWK_STRETCH];
  if (from && (size < SWK_STRETCH || !is_blank(from))) {
    STORE(*filled, 1);
    swk_copy(snapshot->data + at, (const void *)from, size);
  } else if (*filled) {
    memset(snapshot->data + at, 0, size);
    STORE(*filled, size < SWK_STRETCH);
  }
}

// A block may hold a guard page, as a coroutine's stack does. What cannot be read counts as zeros.
static void append(struct swk_snapshot *snapshot, uintptr_t from, size_t size) {
  sigjmp_buf recovery;
  volatile size_t done = 0;
  // After the first fault it goes by the page, to find out which are to blame.
  volatile bool by_page = false, faulted = false;
  if (sigsetjmp(recovery, 0)) {
    faulted = by_page;
    by_page = true;
    swk_signals_unblock();
  }
  swk_thread.recovery = &recovery;
  for (; done < size; faulted = false) {
    size_t at = snapshot->used + done, part = MIN(size - done, SWK_STRETCH - at % SWK_STRETCH);
    if (by_page)
      part = MIN(part, PAGE - (from + done) % PAGE);
    put(snapshot, at, faulted ? 0 : from + done, part);
    done += part;
  }
  swk_thread.recovery = NULL;
  snapshot->used += size;
}

void swk_dump(struct swk_snapshot *snapshot, struct swk_dump dump, const void *extra, size_t extra_size) {
  if (snapshot->count >= SWK_MAX_DUMPS || snapshot->used + dump.size + extra_size > sizeof snapshot->data) {
    snapshot->truncated = 1;
    return;
  }
  append(snapshot, dump.address, dump.size);
  if (extra_size)
    append(snapshot, (uintptr_t)extra, extra_size);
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
