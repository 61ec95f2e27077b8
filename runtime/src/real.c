// Finds the definitions that the runtime's own hide.
#include "runtime.h"

#define DECLARE_INTERCEPTOR(name) extern char __interceptor_##name[] __attribute__((weak));
SWK_FUNCTIONS(DECLARE_INTERCEPTOR)

struct swk_real swk_real;
bool swk_resolved;

static void *next(void *interceptor, const char *name) {
  return interceptor ? interceptor : dlsym(RTLD_NEXT, name);
}

void swk_resolve(void) {
#define RESOLVE(name) swk_real.name = next(__interceptor_##name, #name);
  SWK_FUNCTIONS(RESOLVE)
#if defined(__x86_64__) && !__GLIBC_PREREQ(2, 36)
  // An older dlsym returns the obsolete version of these.
  swk_real.pthread_cond_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.3.2");
  swk_real.pthread_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
#endif
  swk_resolved = true;
}
