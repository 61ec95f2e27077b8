// Linked after the other files of the runtime.
#include "core/core.h"

void swk_text_end(void) {}

// The name keeps it out of snapshots.
char __statewalk_bss_end;
