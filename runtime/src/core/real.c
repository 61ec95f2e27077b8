// Finds the definitions that the runtime's own hide.
#include "private.h"

// swk_libc_NAME exists if the next definition would be in one of the server's own libraries. See imports.h.
#define DECLARE(name) __attribute__((weak)) extern char __interceptor_##name[], swk_libc_##name[];
SWK_FUNCTIONS(DECLARE)

struct swk_real swk_real;
bool swk_resolved;

static __attribute__((noinline)) void *next(void *interceptor, void *import, const char *name) {
  return interceptor ? interceptor : import ? import : dlsym(RTLD_NEXT, name);
}

void swk_resolve(void) {
  if (swk_resolved)
    return;
  swk_imports_resolve();
#define RESOLVE(name) swk_real.name = next(__interceptor_##name, swk_libc_##name, #name);
  SWK_FUNCTIONS(RESOLVE)
#if defined(__x86_64__) && !__GLIBC_PREREQ(2, 36)
// An older dlsym returns the obsolete version of these.
#define CURRENT(name) swk_real.name = dlvsym(RTLD_NEXT, #name, "GLIBC_2.3.2")
  CURRENT(pthread_cond_wait);
  CURRENT(pthread_cond_timedwait);
  CURRENT(pthread_cond_signal);
  CURRENT(pthread_cond_broadcast);
#endif
  swk_allocator_resolve();
  swk_resolved = true;
}
