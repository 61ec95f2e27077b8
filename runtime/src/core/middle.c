// Linked between the files that do the runtime's own work and those that follow the server's pointers.
#include "core/core.h"

void swk_probes_start(void) {}
