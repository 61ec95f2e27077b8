#include "greet.h"
#include <stdio.h>

int greet(const char *name) { return printf("hello, %s\n", name) > 0; }
