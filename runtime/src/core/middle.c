// Linked between the files that do the runtime's own work and the others. See blame.c.
#include "private.h"

void swk_own_work_end(void) {}
