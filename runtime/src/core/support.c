// Small tools that stay off the heap and out of a sanitizer's sight.
#include "core/core.h"

#include <linux/futex.h>

// Returns zeroed memory, or null.
void *swk_pages(size_t size) {
  void *pages =
      REAL(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

// ASan's memcpy would report the red zones that a frame or a data segment holds.
void swk_copy(void *to, const void *from, size_t size) {
  typedef char chunk __attribute__((vector_size(16), aligned(1), may_alias));
  size_t i = 0;
#ifdef __x86_64__
  if (size >= PAGE / 2) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
#endif
  for (; i + sizeof(chunk) <= size; i += sizeof(chunk))
    *(chunk *)((char *)to + i) = *(const volatile chunk *)((const char *)from + i);
  for (; i < size; i++)
    ((char *)to)[i] = ((const volatile char *)from)[i];
}

void swk_lock(uint32_t *lock) {
  while (EXCHANGE(*lock, 1))
    REAL(sched_yield)();
}

void swk_unlock(uint32_t *lock) { STORE(*lock, 0); }

void swk_ring(void) {
  FETCH_ADD(swk->bell, 1);
  REAL(syscall)(SYS_futex, &swk->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

// The finaliser of SplitMix64.
uint64_t swk_mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Saturates at about 126 years, so that two results can be added.
int64_t swk_nanoseconds(const struct timespec *time) {
  const int64_t limit = 4000000000;
  return MIN(time->tv_sec, limit) * SECOND + time->tv_nsec;
}

struct timespec swk_timespec(int64_t nanoseconds) {
  return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

bool swk_valid_time(const struct timespec *time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}
