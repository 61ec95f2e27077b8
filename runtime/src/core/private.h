// What the files of core/ share among themselves.
#pragma once

#include "core/core.h"
#include "hooks.h"

// middle.c. The code of the runtime's own work lies before this, and all other code after it.
void swk_own_work_end(void);

// blame.c. Returns the place in the runtime that is to blame for the signal being handled, or 0.
uintptr_t swk_own_fault(const siginfo_t *fault);

// imports.h
void swk_imports_resolve(void);
