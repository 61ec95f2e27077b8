// The only functions that a folder may call in a folder above it.
#pragma once

#include "core/core.h"

#pragma GCC visibility push(hidden)

// inplace/. swk_loop returns at the start of each trial, and swk_looping is set from then on.
void swk_loop(void);
_Noreturn void swk_loop_crash(uint64_t cause);
enum swk_role swk_loop_role(int fd);
// Whether the files, the root and the working folder are as each trial finds them.
bool swk_files_untouched(void);
bool swk_loop_give_back(void *start, size_t size);

#pragma GCC visibility pop
