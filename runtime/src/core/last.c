// Linked after the other files of the runtime.
#include "private.h"

void swk_text_end(void) {}

// The executor leaves variables whose names start like this out of snapshots.
char __statewalk_bss_end;
