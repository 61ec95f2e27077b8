/* Lets a fixture print its own frames beside the true places of its objects. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both note a truth that the next capture prints. */
void note(const char *name, const void *address, size_t size);
void note_line(const char *name, int line);
/* Prints one line of JSON about the caller's frame. */
void capture(const char *label);

#ifdef __cplusplus
}
#endif

#define NOTE(object) note(#object, &(object), sizeof(object))
#define NOTE_ARRAY(array) note(#array, (array), sizeof(array))
#define CAPTURE(label) (note_line("capture", __LINE__), capture(label))
#define OWN_FRAME __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
