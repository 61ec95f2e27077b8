// What the files of forkserver/ share among themselves.
#pragma once

#include "forkserver/forkserver.h"
#include "interpose/interpose.h"

// The template saves once and restores after each execution. Those that return a string say why no clean copy
// can be made, or return null.
const char *swk_inherited_save(void);
const char *swk_inherited_restore(void);
// It may wait for another template to do the same.
void swk_inherited_relock(void);
const char *swk_mappings_save(void);
void swk_mappings_restore(void);

const char *swk_threads_check(void);
void swk_threads_revive(void);
// Gives a new copy epoll sets and timers of its own.
void swk_inherited_renew(void);
