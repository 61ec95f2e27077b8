// The functions that an allocator in the program replaces. The program is linked with --wrap for each.
#pragma once

// clang-format off
#define SWK_ALLOCATOR(X) \
  X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(malloc_usable_size)
// clang-format on
