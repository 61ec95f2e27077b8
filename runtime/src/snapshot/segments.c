// The segments of memory that hold the server's globals. The executor cuts the variables out of them.
#include "private.h"

static struct swk_record records[MAX_SEGMENTS];
struct swk_list swk_segments = {.records = records};

// How many records swk_segments_list has filled so far, and whether it has left nothing out.
static size_t listed;
static bool whole;

static void add(const struct swk_own_module *module, uintptr_t start, uintptr_t end) {
  if (start >= end || listed == COUNT(records))
    return;
  const struct swk_dump *old = &records[listed].dump;
  if (old->address != start || old->size != end - start)
    swk_list_set(
        &swk_segments, listed,
        (struct swk_dump){
            .address = start, .size = end - start, .site = module->start, .storage = SWK_STORAGE_GLOBAL});
  listed++;
}

// A hole is a variable that is too large for a snapshot. The executor lists them in order of address.
static void add_around_holes(const struct swk_own_module *module, const char *from, const char *to) {
  uintptr_t start = (uintptr_t)from, end = (uintptr_t)to;
  for (uint32_t i = 0; i < MIN(swk->holes.count, SWK_MAX_PLACES); i++) {
    const struct swk_place *hole = &swk->holes.places[i];
    uintptr_t address = module->bias + hole->offset;
    if (hole->key != module->key || address < start || address >= end)
      continue;
    add(module, start, address);
    whole = false;
    start = address + hole->size;
  }
  add(module, start, end);
}

// Brings the list up to date with the loaded modules. Returns whether it leaves no variable out.
bool swk_segments_list(void) {
  listed = 0;
  whole = true;
  for (const struct swk_own_module *m = swk_own_modules; m < swk_own_modules + swk_own_module_count; m++) {
    // In the program, the runtime's variables follow the server's, and common ones come after both.
    bool program = m == swk_own_module((uintptr_t)&swk_data_start);
    add_around_holes(m, m->link->data, program ? &swk_data_start : (char *)m->data_end);
    if (program)
      add_around_holes(m, m->link->bss, &swk_bss_start);
    add_around_holes(m, program ? &__statewalk_bss_end : m->link->bss, (char *)m->bss_end);
  }
  for (size_t i = listed; i < swk_segments.count; i++)
    swk_list_set(&swk_segments, i, (struct swk_dump){0});
  swk_segments.count = listed;
  return whole;
}
