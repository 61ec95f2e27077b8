// The loaded modules, and edge coverage for those that are instrumented.
#include "core/core.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <sys/auxv.h>

struct swk_own_module swk_own_modules[SWK_MAX_MODULES];
size_t swk_own_module_count;
uint32_t __statewalk_mask;

static char program[sizeof swk->map.modules[0].path];
static uintptr_t heap_start, main_stack;
static struct range { uintptr_t start, end; } libc, loader;

static void edge(uintptr_t pc, uintptr_t place) {
  swk_count_edge(swk->coverage, &swk_thread.last, pc, place);
  // The stub jumps here, so the saved frame pointer is the instrumented function's.
  if (__builtin_expect(swk->live.stepping, 0))
    swk_step(*(uintptr_t *)__builtin_frame_address(0), place);
}

static struct range extent(const struct dl_phdr_info *module) {
  struct range range = {UINTPTR_MAX, 0};
  for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
    if (p->p_type != PT_LOAD)
      continue;
    range.start = MIN(range.start, module->dlpi_addr + p->p_vaddr);
    range.end = module->dlpi_addr + p->p_vaddr + p->p_memsz;
  }
  return range;
}

static bool holds(struct range range, uintptr_t address) {
  return address >= range.start && address < range.end;
}

const struct swk_own_module *swk_own_module(uintptr_t address) {
  for (size_t i = 0; i < swk_own_module_count; i++)
    if (address >= swk_own_modules[i].start && address < swk_own_modules[i].end)
      return &swk_own_modules[i];
  return NULL;
}

bool swk_in_libc(uintptr_t address) { return holds(libc, address) || holds(loader, address); }

static int publish(struct dl_phdr_info *module, size_t size, void *argument) {
  (void)size;
  uint32_t *count = argument;
  struct range range = extent(module);
  if (holds(range, (uintptr_t)gnu_get_libc_version()))
    libc = range;
  if (holds(range, getauxval(AT_BASE)))
    loader = range;
  const struct swk_own_module *own = swk_own_module(range.start);
  const char *path = *count ? module->dlpi_name : program;
  struct swk_module *out = &swk->map.modules[*count];
  out->start = range.start;
  out->end = range.end;
  out->bias = module->dlpi_addr;
  out->key = own ? own->key : 0;
  swk_copy(out->path, path, MIN(strlen(path) + 1, sizeof out->path));
  return ++*count == SWK_MAX_MODULES;
}

static uintptr_t canary(void) {
#ifdef __x86_64__
  uintptr_t guard;
  __asm__("mov %%fs:0x28, %0" : "=r"(guard));
  return guard;
#else
  extern uintptr_t __stack_chk_guard;
  return __stack_chk_guard;
#endif
}

void swk_modules_publish(void) {
  uint32_t count = 0;
  dl_iterate_phdr(publish, &count);
  swk->map.count = count;
  swk->map.heap_start = heap_start;
  swk->map.heap_end = (uintptr_t)sbrk(0);
  swk->map.stack = main_stack;
  swk->map.canary = canary();
}

void swk_modules_start(const void *stack) {
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
    program[0] = '\0';
  __statewalk_mask = (swk->settings.map_size - 1) % COUNT(swk->coverage);
  heap_start = (uintptr_t)sbrk(0);
  main_stack = (uintptr_t)stack;
  swk_modules_publish();
}

// A module's key comes from its file name, so edge IDs do not depend on where or in which order it is loaded.
static uint64_t key_of(const char *path) {
  const char *slash = strrchr(path, '/');
  uint64_t key = 1;
  for (const char *c = slash ? slash + 1 : path; *c; c++)
    key = swk_mix(key + *c);
  return key | 1;
}

static int describe(struct dl_phdr_info *module, size_t size, void *argument) {
  (void)size;
  struct swk_own_module *own = argument;
  struct range range = extent(module);
  if (!holds(range, (uintptr_t)own->link))
    return 0;
  own->start = range.start;
  own->end = range.end;
  own->bias = module->dlpi_addr;
  own->key = key_of(module->dlpi_name);
  for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
    struct range segment = {own->bias + p->p_vaddr, own->bias + p->p_vaddr + p->p_memsz};
    if (p->p_type == PT_LOAD && holds(segment, (uintptr_t)own->link->data))
      own->data_end = segment.start + p->p_filesz;
    if (p->p_type == PT_LOAD && holds(segment, (uintptr_t)own->link->bss))
      own->bss_end = segment.end;
  }
  return 1;
}

// Runs in each copy too, which may be asked for its steps.
void swk_modules_refresh(void) {
  for (size_t i = 0; i < swk_own_module_count; i++)
    if (swk_own_modules[i].whole)
      swk_own_modules[i].link->coverage = swk->live.stepping ? NULL : swk->coverage;
}

static bool is_program(const struct swk_link *link) {
  return swk_own_module((uintptr_t)link) == swk_own_module((uintptr_t)edge);
}

static void attach(struct swk_link *link, bool whole) {
  struct swk_own_module own = {.link = link, .whole = whole};
  if (!swk || swk_own_module_count == SWK_MAX_MODULES || !dl_iterate_phdr(describe, &own))
    return;
  swk_lock(&swk_memory_lock);
  swk_own_modules[swk_own_module_count++] = own;
  swk_unlock(&swk_memory_lock);
  link->bias = own.bias;
  link->key = own.key;
  if (whole) {
    link->shift = own.key - own.bias;
    link->compare = swk_compare_integers;
    link->comparing = &swk->live.comparing;
  }
  link->edge = edge;
  swk_modules_refresh();
  swk_modules_publish();
  // The libraries are ready by now, and none of the program's own code has run.
  if (is_program(link)) {
    swk_crypto_start();
    swk_inetd_start();
    swk_unused_stack_spoiled();
  }
}

// Libraries that an earlier version has built call this.
__attribute__((visibility("default"))) void __statewalk_attach(struct swk_link *link) { attach(link, false); }

__attribute__((visibility("default"))) void __statewalk_attach_2(struct swk_link *link) {
  attach(link, true);
}

__attribute__((visibility("default"))) void __statewalk_detach(struct swk_link *link) {
  if (!swk)
    return;
  // The program itself is detached only by exit.
  if (is_program(link)) {
    swk_leaks_check();
    swk_task_set(SWK_TASK_EXITING);
    return;
  }
  swk_lock(&swk_memory_lock);
  for (size_t i = 0; i < swk_own_module_count; i++)
    if (swk_own_modules[i].link == link)
      swk_own_modules[i] = swk_own_modules[--swk_own_module_count];
  swk_unlock(&swk_memory_lock);
}
