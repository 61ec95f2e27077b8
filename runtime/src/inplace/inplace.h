// A loop runs trials inside the server's process: it plays the client in memory, and then undoes what the
// server did. The kernel hands it every system call. Those that it cannot undo end the trial before they take
// effect, and the executor runs that input in a fork.
//
// The loop's own code has a stack of its own, makes raw system calls, and keeps out of thread-locals.
//
// The other folders lie below this one, and enter it only through the functions in hooks.h.
#pragma once

#include "hooks.h"
