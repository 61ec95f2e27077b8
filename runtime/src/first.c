// Linked before the other files of the runtime.
#include "runtime.h"

void swk_text_start(void) {}
