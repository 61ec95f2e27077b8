// Records what the server compares, as AFL++'s CmpLog does. Where a message holds one side, the executor can
// then put the other in its place.
#include "private.h"

#define COMPARING __builtin_expect(swk && swk->live.comparing, 0)
// How many comparisons one place in the code may record. It may go through a table of commands, but a loop's
// counter must not fill the list.
#define STRING_TURNS 255
#define INTEGER_TURNS 48

static void record(uintptr_t pc, uint8_t traits, const void *left, size_t left_size, const void *right,
                   size_t right_size) {
  struct swk_compared *compared = &swk->compared;
  uint8_t *turns = &compared->turns[swk_mix(pc) % COUNT(compared->turns)];
  if (*turns >= (traits & SWK_COMPARED_INTEGER ? INTEGER_TURNS : STRING_TURNS))
    return;
  struct swk_comparison pair = {
      traits, MIN(left_size, SWK_MAX_OPERAND), MIN(right_size, SWK_MAX_OPERAND), {0}, {0}};
  swk_copy(pair.left, left, pair.left_size);
  swk_copy(pair.right, right, pair.right_size);
  uint64_t hash = 0;
  for (size_t i = 0; i < pair.left_size || i < pair.right_size; i++)
    hash = swk_mix(hash + 1 + (pair.left[i] << 8 | pair.right[i]));
  uint16_t tag = hash >> 48 | 1;
  if (EXCHANGE(compared->seen[hash % COUNT(compared->seen)], tag) == tag)
    return;
  ++*turns;
  uint32_t index = FETCH_ADD(compared->count, 1);
  if (index < SWK_MAX_COMPARISONS)
    compared->list[index] = pair;
}

void swk_compare_integers(uintptr_t pc, uint64_t left, uint64_t right, unsigned size, int constant) {
  if (left != right && size && size <= sizeof left)
    record(pc, SWK_COMPARED_INTEGER | (constant ? SWK_COMPARED_CONSTANT : 0), &left, size, &right, size);
}

static bool is_servers(uintptr_t pc) { return swk_own_module(pc) && !swk_in_runtime(pc); }

// Stops at the end of a page, where a string that has no NUL may be followed by nothing.
static size_t length(const char *text, size_t limit) {
  limit = MIN(MIN(limit, SWK_MAX_OPERAND), PAGE - (uintptr_t)text % PAGE);
  size_t size = 0;
  while (size < limit && ((const volatile char *)text)[size])
    size++;
  return size;
}

static __attribute__((noinline)) void strings(uintptr_t pc, uint8_t traits, const char *left,
                                              const char *right, size_t limit) {
  if (is_servers(pc) && limit)
    record(pc, traits, left, length(left, limit), right, length(right, limit));
}

static __attribute__((noinline)) void blocks(uintptr_t pc, uint8_t traits, const void *left, size_t left_size,
                                             const void *right, size_t right_size) {
  if (is_servers(pc) && left_size && right_size)
    record(pc, traits, left, MIN(left_size, PAGE - (uintptr_t)left % PAGE), right,
           MIN(right_size, PAGE - (uintptr_t)right % PAGE));
}

// Each ends in a jump to the real function, so that a sanitizer sees its true caller.
INTERPOSE int memcmp(const void *left, const void *right, size_t size) {
  if (COMPARING)
    blocks(CALLER, 0, left, size, right, size);
  return REAL(memcmp)(left, right, size);
}
SYNONYM(bcmp, memcmp);

INTERPOSE void *memmem(const void *data, size_t size, const void *wanted, size_t wanted_size) {
  if (COMPARING)
    blocks(CALLER, SWK_COMPARED_SEARCH, wanted, wanted_size, data, size);
  return REAL(memmem)(data, size, wanted, wanted_size);
}

// The parentheses keep a macro of the same name from expanding. From 2.43 on, glibc has one for strstr.
// clang-format off
#define WHOLE(name) INTERPOSE int (name)(const char *left, const char *right) { \
  if (COMPARING) strings(CALLER, 0, left, right, SIZE_MAX); \
  return REAL(name)(left, right); }
#define START(name) INTERPOSE int (name)(const char *left, const char *right, size_t limit) { \
  if (COMPARING) strings(CALLER, 0, left, right, limit); \
  return REAL(name)(left, right, limit); }
#define SEARCH(name) INTERPOSE char *(name)(const char *text, const char *wanted) { \
  if (COMPARING) strings(CALLER, SWK_COMPARED_SEARCH, wanted, text, SIZE_MAX); \
  return REAL(name)(text, wanted); }
WHOLE(strcmp) WHOLE(strcasecmp) START(strncmp) START(strncasecmp) SEARCH(strstr) SEARCH(strcasestr)
    // clang-format on
