// The only calls that go up: a lower folder makes each of them, and the folder that is named defines it. They
// are plain calls that the linker resolves, so they cost no more than any other.
#pragma once

#include "libc.h"

// What a descriptor leads to. Waits can only be for those from SWK_PIPE on, and sockets start at SWK_SOCKET.
enum swk_role { SWK_FILE, SWK_RANDOM, SWK_PIPE, SWK_SOCKET, SWK_LISTENER, SWK_CLIENT };

// interpose/. Points swk_real at an allocator that is linked into the program, before anything uses swk_real.
void swk_allocator_resolve(void);

// forkserver/ and inplace/. One thread of each process calls one of these two, once the others are stopped.
// The first returns for each execution, in a new copy of the process.
void swk_serve_copies(void);
_Noreturn void swk_loop(void);

// inplace/. These are called only while swk_looping is set.

// Ends the execution as a crash. cause helps to tell it from others.
_Noreturn void swk_loop_crash(uint64_t cause);
// Answers for swk_role, without a system call.
enum swk_role swk_loop_role(int fd);
// Reports whether the names and modes of files, the root and the working folder are still as each execution
// finds them.
bool swk_files_untouched(void);
// Makes whole pages read as zeros, and returns whether it could.
bool swk_loop_give_back(void *start, size_t size);
