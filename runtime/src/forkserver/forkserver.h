// forkserver/ resets the server by forking it. Each process that is there before the first client leaves a
// template behind, and an execution has a copy of each, with all of its threads. It is entered through
// swk_serve_copies in hooks.h. Read template.c first.
//
// After each execution the template puts back what a fork shares: file offsets, flags and flocks, queued
// connections and data, eventfds, timers, a UDP socket's peer, shared mappings, and temporary files that have
// no name. Each copy gets new epoll sets. Of System V IPC, only shared memory that was attached while the
// server started is restored. A template that cannot be put back is spoiled, and the server is started anew.
//
// The templates keep the server's descriptors open. So when a copy closes a pipe or socket that it had before
// the client, the other end does not see that.
#pragma once

#include "core/core.h"

// Empties the listening sockets that the server's first process has inherited. The executor wakes a launcher
// with a client that says nothing, which still waits there, and which the server must not see.
void swk_inherited_start(void);
// Reports whether the server had the file open before its first client.
bool swk_inherited_file(ino_t inode);
