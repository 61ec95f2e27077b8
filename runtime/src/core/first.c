// Linked before the other files of the runtime.
#include "core/core.h"

void swk_text_start(void) {}

char swk_data_start = 1, swk_bss_start;
