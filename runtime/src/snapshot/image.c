// Copies memory to an image, and marks the stretches that this changes.
#include "private.h"

typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));
static const uint8_t zeros[SWK_STRETCH];

static bool differ(const uint8_t *a, const uint8_t *b, size_t size) {
  enum { RUN = 16 };
  size_t i = 0;
  vector any = {0};
  for (; i + RUN * sizeof any <= size; i += RUN * sizeof any) {
    _Pragma("GCC unroll 16") for (int j = 0; j < RUN; j++) any |=
        ((vector *)(a + i))[j] ^ ((vector *)(b + i))[j];
    if (any[0] | any[1])
      return true;
  }
  for (; i + sizeof any <= size; i += sizeof any)
    any |= *(vector *)(a + i) ^ *(vector *)(b + i);
  for (; i < size; i++)
    any[0] |= a[i] ^ b[i];
  return any[0] | any[1];
}

// Writes within one stretch. One that is blank is not touched, so that it takes no memory.
static void put(struct swk_snapshot *image, size_t at, const uint8_t *from, size_t size) {
  uint8_t *filled = &image->filled[at / SWK_STRETCH], *to = image->data + at;
  if (!differ(from, *filled ? to : zeros, size))
    return;
  image->changed[at / SWK_STRETCH] = 1;
  STORE(*filled, 1);
  swk_copy(to, from, size);
  if (size == SWK_STRETCH && !differ(to, zeros, size))
    STORE(*filled, 0);
}

// A block may hold a guard page, as a coroutine's stack does. What cannot be read counts as zeros.
bool swk_image_write(struct swk_snapshot *image, size_t at, uintptr_t from, size_t size,
                     const struct swk_marks *marks) {
  sigjmp_buf recovery;
  volatile size_t done = 0;
  volatile bool faulted = false, whole = true;
  if (sigsetjmp(recovery, 0)) {
    faulted = true;
    whole = false;
    swk_signals_unblock();
  }
  swk_thread.recovery = &recovery;
  for (; done < size; faulted = false) {
    uintptr_t next = from + done;
    size_t part = MIN(size - done, MIN(SWK_STRETCH - (at + done) % SWK_STRETCH, PAGE - next % PAGE));
    if (!marks || swk_marked(marks, next))
      put(image, at + done, faulted ? zeros : (const uint8_t *)next, part);
    done += part;
  }
  swk_thread.recovery = NULL;
  return whole;
}
