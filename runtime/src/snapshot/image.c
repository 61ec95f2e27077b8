// Copies memory to an image. An image is divided into stretches of SWK_STRETCH bytes, and the executor looks
// only at those that are marked as changed.
#include "private.h"

_Static_assert(SWK_STRETCH <= sizeof swk_zeros, "a stretch is compared with swk_zeros");

// Writes within one stretch. A stretch that is all zeros is not even read, so that it takes no memory.
static void put(struct swk_snapshot *image, size_t at, const uint8_t *from, size_t size) {
  uint8_t *filled = &image->filled[at / SWK_STRETCH], *to = image->data + at;
  if (!swk_differ(from, *filled ? to : swk_zeros, size))
    return;
  image->changed[at / SWK_STRETCH] = 1;
  STORE(*filled, 1);
  swk_copy(to, from, size);
  if (size == SWK_STRETCH && !swk_differ(to, swk_zeros, size))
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
      put(image, at + done, faulted ? swk_zeros : (const uint8_t *)next, part);
    done += part;
  }
  swk_thread.recovery = NULL;
  return whole;
}
