// Libraries whose randomness does not follow from the kernel's alone, because they mix in addresses, the
// processor's clock or its own generator. The others, such as GnuTLS and libsodium, need nothing here.
//
// Where address randomisation stays on, OpenSSL's first bytes vary if it is linked statically or given an
// allocator, and all of them if it is loaded with dlopen. The server's own rdrand is never repeatable.
#include "private.h"

#define FILLS swk_has(SWK_FEATURE_RANDOM)

// OpenSSL takes its generator from this table.
struct generator {
  int (*seed)(const void *, int);
  int (*bytes)(unsigned char *, int);
  void (*cleanup)(void);
  int (*add)(const void *, int, double);
  int (*pseudo_bytes)(unsigned char *, int);
  int (*status)(void);
};
int RAND_set_rand_method(const struct generator *generator) __attribute__((weak));
unsigned gcry_control(int command, ...) __attribute__((weak));

static int generator_seed(const void *data, int size) { return (void)data, (void)size, 1; }

static int generator_add(const void *data, int size, double worth) {
  return (void)worth, generator_seed(data, size);
}

static int generator_status(void) { return 1; }

static int generator_bytes(unsigned char *buffer, int size) {
  swk_random_fill(buffer, size > 0 ? size : 0);
  return 1;
}

// Gives OpenSSL a repeatable generator. That allocates, after which OpenSSL refuses a server's own allocator.
// So if the server may bring one, this is put off until OpenSSL asks the kernel for randomness, or the server
// is ready for a client.
void swk_crypto_replace(void) {
  static const struct generator repeatable = {generator_seed, generator_bytes, NULL,
                                              generator_add,  generator_bytes, generator_status};
  static uint32_t replaced;
  if (FILLS && RAND_set_rand_method && !EXCHANGE(replaced, 1))
    RAND_set_rand_method(&repeatable);
}

// caller asks the kernel for randomness. If it is OpenSSL, its generator is replaced now.
void swk_crypto_seeding(uintptr_t caller) {
  Dl_info asking, library;
  if (RAND_set_rand_method && dladdr((void *)caller, &asking) &&
      dladdr((void *)RAND_set_rand_method, &library) && asking.dli_fbase == library.dli_fbase)
    swk_crypto_replace();
}

// Counts the modules that define or use the function by which OpenSSL is given an allocator.
static int count_mentions(struct dl_phdr_info *module, size_t size, void *count) {
  static const char name[] = "CRYPTO_set_mem_functions";
  uintptr_t names = swk_dynamic_entry(module, DT_STRTAB);
  size = swk_dynamic_entry(module, DT_STRSZ);
  // The loader leaves the addresses of the vDSO as they were linked.
  *(int *)count += names > module->dlpi_addr && memmem((void *)names, size, name, sizeof name);
  return 0;
}

void swk_crypto_start(void) {
  int mentions = 0;
  if (RAND_set_rand_method && !swk_own_module((uintptr_t)RAND_set_rand_method))
    dl_iterate_phdr(count_mentions, &mentions);
  if (mentions == 1)
    swk_crypto_replace();
  // libgcrypt accepts these before it is initialised.
  enum { DISABLE_FEATURE = 63, PREFER_GENERATOR = 65, KERNEL_GENERATOR = 3 };
  if (!FILLS || !gcry_control)
    return;
  gcry_control(PREFER_GENERATOR, KERNEL_GENERATOR);
  gcry_control(DISABLE_FEATURE, "intel-rdrand", NULL);
  gcry_control(DISABLE_FEATURE, "intel-rdtsc", NULL);
}

// Mbed TLS 2 draws on the processor's clock through this.
INTERPOSE unsigned long mbedtls_timing_hardclock(void) {
  static __typeof__(mbedtls_timing_hardclock) *real;
  if (!FILLS && !real)
    real = dlsym(RTLD_NEXT, __func__);
  if (!FILLS && real)
    return real();
  static unsigned long ticks;
  return swk_mix(++ticks);
}

// This is how std::random_device gets each number, usually from the processor.
INTERPOSE unsigned _ZNSt13random_device9_M_getvalEv(void *device) {
  static __typeof__(_ZNSt13random_device9_M_getvalEv) *real;
  if (!FILLS && !real)
    real = dlsym(RTLD_NEXT, __func__);
  if (!FILLS && real)
    return real(device);
  unsigned value = 0;
  return getrandom(&value, sizeof value, 0) < 0 ? 0 : value;
}
