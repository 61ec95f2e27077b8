// forkserver/ resets the server by forking it. A process that waits for its first client stays behind as the
// template, and each execution is a copy of it. It is entered through swk_serve_copies in hooks.h. Read
// template.c first.
//
// After each execution the template puts back what a fork shares: file offsets and flags, queued connections
// and data, eventfds, timers, a UDP socket's peer, shared mappings, and temporary files that have no name.
// Each copy gets new epoll sets. Of System V IPC, only shared memory that was attached while the server
// started is restored. A template that cannot be put back is spoiled, and the server is started anew.
#pragma once

#include "core/core.h"

// Empties the listening sockets that the server's first process has inherited. The executor wakes a launcher
// with a client that says nothing, which still waits there, and which the server must not see.
void swk_inherited_start(void);
// Reports whether the server had the file open before its first client.
bool swk_inherited_file(ino_t inode);
