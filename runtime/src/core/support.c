// The variables that all of the runtime shares, and small tools that stay out of a sanitizer's sight.
#include "private.h"

struct swk_shared *swk;
pid_t swk_pid;
bool swk_looping;
uint32_t swk_memory_lock, __statewalk_mask;
__thread struct swk_thread_state __statewalk_thread __attribute__((tls_model("initial-exec")));

typedef uint64_t chunk __attribute__((vector_size(16), aligned(1), may_alias));

void *swk_pages(size_t size) {
  void *pages =
      REAL(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void swk_copy(void *to, const void *from, size_t size) {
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

const uint8_t swk_zeros[PAGE] = {0};

bool swk_differ(const void *left, const void *right, size_t size) {
  // Looking at the result only after each run keeps the loads going.
  enum { RUN = 16 };
  const uint8_t *a = left, *b = right;
  size_t i = 0;
  chunk any = {0};
  for (; i + RUN * sizeof any <= size; i += RUN * sizeof any) {
#pragma GCC unroll 16
    for (int j = 0; j < RUN; j++)
      any |= ((chunk *)(a + i))[j] ^ ((chunk *)(b + i))[j];
    if (any[0] | any[1])
      return true;
  }
  for (; i + sizeof any <= size; i += sizeof any)
    any |= *(chunk *)(a + i) ^ *(chunk *)(b + i);
  for (; i < size; i++)
    any[0] |= a[i] ^ b[i];
  return any[0] | any[1];
}

void swk_lock(uint32_t *lock) {
  while (EXCHANGE(*lock, 1))
    REAL(sched_yield)();
}

void swk_unlock(uint32_t *lock) { STORE(*lock, 0); }

long swk_futex_wait(uint32_t *word, uint32_t seen) {
  return REAL(syscall)(SYS_futex, word, FUTEX_WAIT, seen, NULL, NULL, 0);
}

void swk_futex_wake(uint32_t *word) { REAL(syscall)(SYS_futex, word, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0); }

void swk_ring(void) {
  FETCH_ADD(swk->bell, 1);
  swk_futex_wake(&swk->bell);
}

// The finaliser of SplitMix64.
uint64_t swk_mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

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
