// Linked before the other files of the runtime.
#include "private.h"

void swk_text_start(void) {}

char swk_data_start = 1, swk_bss_start;
