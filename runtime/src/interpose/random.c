// A fixed stream in place of the kernel's randomness, which reads of /dev/urandom and /dev/random get too.
// The rand family needs no interposer: it follows from its seed, and what servers seed it with (the time, a
// process ID, the kernel) is repeatable.
#include "private.h"

static uint64_t state;

// Each process gets a stream of its own, as it would from the kernel.
void swk_random_reseed(uint64_t seed) { state = swk_mix(state + seed); }

static uint64_t next(void) { return swk_mix(FETCH_ADD(state, 0x9e3779b97f4a7c15)); }

void swk_random_fill(void *buffer, size_t size) {
  for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
    uint64_t word = next();
    memcpy((char *)buffer + done, &word, MIN(size - done, sizeof word));
  }
}

// Answers a request to the kernel, and returns whether it has. If not, the real call is to be made.
bool swk_random_answer(void *buffer, size_t size, uintptr_t caller) {
  if (!swk_has(SWK_FEATURE_RANDOM))
    return false;
  swk_crypto_seeding(caller);
  swk_random_fill(buffer, size);
  return true;
}

INTERPOSE ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  return swk_random_answer(buffer, size, CALLER) ? (ssize_t)size : REAL(getrandom)(buffer, size, flags);
}

INTERPOSE int getentropy(void *buffer, size_t size) {
  return size <= 256 && swk_random_answer(buffer, size, CALLER) ? 0 : REAL(getentropy)(buffer, size);
}

#if __GLIBC_PREREQ(2, 36)
INTERPOSE void arc4random_buf(void *buffer, size_t size) {
  if (swk_has(SWK_FEATURE_RANDOM))
    swk_random_fill(buffer, size);
  else
    REAL(arc4random_buf)(buffer, size);
}

INTERPOSE uint32_t arc4random(void) {
  uint32_t value;
  arc4random_buf(&value, sizeof value);
  return value;
}

INTERPOSE uint32_t arc4random_uniform(uint32_t limit) {
  if (!swk_has(SWK_FEATURE_RANDOM))
    return REAL(arc4random_uniform)(limit);
  return limit ? next() % limit : 0;
}
#endif
