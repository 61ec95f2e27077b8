// What the files of the in-place loop share among themselves.
//
// A descriptor, a mapping or a thread is "old" if it was there when the loop began. Each part has a _prepare
// function that runs once then, and a _restore function that runs after each execution. Its _call function
// carries out a system call, whose arguments are a[], and returns what the kernel would: -errno for a
// failure.
#pragma once

#include "core/core.h"
#include "forkserver/forkserver.h"
#include "inplace/inplace.h"
#include "interpose/interpose.h"
#include "snapshot/snapshot.h"

#include <ucontext.h>

#pragma GCC visibility push(hidden)

// The server's descriptors are below this, and the loop's own from here on.
#define DESCRIPTORS 512
#define THREADS 16
#define SCRATCH (64 << 10)

// A pointer as the argument of a raw system call.
#define P(pointer) ((long)(pointer))

// loop.c This outlives each execution. Ordinary variables do not: they are put back with the rest of memory.
struct swk_inplace {
  // over is set once the execution has a verdict, late once the agent has asked for its end, and unwinding
  // once it has crashed.
  bool over, late, unwinding;
  uint32_t verdict;
  uint64_t stack_hash;
  // Above 0 in the loop's own code, which the agent's signal must not cut short.
  volatile int guarded;
  // The current system call, and the stack pointer that it was made with.
  long call;
  uintptr_t caller_stack;
  // events rises with everything that could end a wait for a descriptor.
  uint32_t events;
  // disturbed is set once an old descriptor may have become readable.
  bool disturbed, files_changed;
  // The server has closed an old socket, which the loop keeps open.
  bool keeps_socket;
  bool has_avx2;
  // The signals that the server had blocked when the loop began.
  uint64_t first_mask;
  uint8_t scratch[SCRATCH];
};
extern struct swk_inplace *swk_inplace;
// Returns zeroed memory that is not put back after an execution.
void *swk_loop_pages(size_t size);
_Noreturn void swk_execution_end(uint32_t verdict);
// These give up the execution, and the whole loop. why continues the sentence "the server ...". If it is
// null, the reason is the number of the current system call.
_Noreturn void swk_abandon(const char *why);
_Noreturn void swk_spoil(const char *why);

// turns.c
void swk_play(struct swk_execution *execution);

// syscalls.c
// registers are those of a call that came as a signal, and null for one that came through swk_real.
long swk_dispatch(long number, const long a[6], const greg_t *registers);
void swk_syscalls_bypass(void);
// Lowers guarded again, and ends the execution if its time has run out meanwhile.
void swk_unguard(void);

// pages.c
void swk_pages_prepare(void);
void swk_pages_protect(void);
bool swk_pages_tracked(uintptr_t start, uintptr_t end);
bool swk_pages_reserved(uintptr_t start, uintptr_t end);
uint32_t swk_pages_traits(uintptr_t start, uintptr_t end);
bool swk_page_fault(uintptr_t address);
// Makes a buffer writable for the kernel, which would fail the call with EFAULT instead of raising a fault.
void swk_pages_open(long address, size_t size);
void swk_pages_zero(uintptr_t start, uintptr_t end);
void swk_pages_remove(uintptr_t start, uintptr_t end);
void swk_pages_restore(void);

// maps.c
void swk_maps_prepare(void);
long swk_maps_call(long number, const long a[6]);
// Counts what the execution adds to files against its limit on memory, since private files are in memory.
void swk_maps_store(size_t size);
void swk_maps_restore(void);

// coroutines.c A coroutine is one of the server's threads. The first is the real one that became the loop.
struct swk_coroutine {
  enum { COROUTINE_FREE, COROUTINE_READY, COROUTINE_POLLING, COROUTINE_FUTEX } state;
  struct swk_task *task;
  // The facts about it that last: SWK_FACT_NEW, SWK_FACT_PERIODIC and SWK_FACT_PREEXISTING.
  uint64_t facts;
  // trapped is set while it is in a system call that came as a signal, and expired when its wait is ended.
  bool trapped, expired;
  // What it waits for: a change in swk_inplace->events from this value, or a wake-up on this futex.
  uint32_t events, *futex;
  // The word that is cleared when it ends, for pthread_join.
  uint32_t *clear_tid;
  // The signal mask and signal stack that the server has set, which take no effect.
  uint64_t mask;
  stack_t wanted_stack;
  uintptr_t tls;
  void *stack_pointer, *signal_stack;
  // The registers that it starts with, laid out as a stack to switch to.
  uintptr_t launch[16];
};
void swk_coroutines_prepare(void);
// Returns null beyond the last.
struct swk_coroutine *swk_coroutine(size_t index);
struct swk_coroutine *swk_coroutine_now(void);
void swk_coroutines_enter(void (*control)(void));
void swk_coroutines_begin(void);
bool swk_coroutines_run(void);
void swk_coroutines_restore(void);
_Noreturn void swk_coroutines_leave(void);
void swk_coroutine_trapped(bool trapped);
bool swk_coroutine_poll(void);
void swk_coroutine_expire(struct swk_coroutine *thread);
long swk_coroutines_call(long number, const long a[6], const greg_t *registers);

// signals.c
void swk_traps_prepare(void);
void swk_traps_install(void);
long swk_signals_call(long number, const long a[6]);
bool swk_signal_ignored(int signal);

// descriptors.c
// The order matters: those from KIND_PIPE on can have something queued, and sockets start at KIND_STREAM.
enum swk_kind {
  KIND_NONE,
  KIND_CLIENT,
  // Nothing reads what is written to it.
  KIND_SINK,
  KIND_FILE,
  KIND_DEVICE,
  // A pipe, an eventfd or the like.
  KIND_PIPE,
  KIND_EPOLL,
  KIND_STREAM,
  KIND_DATAGRAM,
  KIND_LISTENER
};
struct swk_descriptor {
  uint8_t kind, role;
  // An old one leads to what the descriptor origin did when the loop began. It is quiet if that had nothing
  // to read then.
  bool old, quiet;
  int16_t origin;
};
void swk_descriptors_prepare(void);
// A descriptor that is not open has KIND_NONE.
const struct swk_descriptor *swk_descriptor(long fd);
ino_t swk_old_inode(int fd);
// Enters the result of a call that makes a descriptor into the table, and returns it.
long swk_descriptor_added(long fd);
long swk_descriptor_hide(long fd);
long swk_descriptors_call(long number, const long a[6]);
// Has a descriptor's status flags put back, which are about to change.
void swk_descriptor_keep_flags(int fd);
void swk_descriptors_restore(void);

// files.c
void swk_files_prepare(void);
void swk_file_describe(int fd, const struct stat *status);
long swk_files_call(long number, const long a[6]);
long swk_files_change(long number, const long a[6]);
long swk_file_transfer(long number, const long a[6], bool writes, size_t size);
void swk_file_changing(long fd);
void swk_files_restore(void);

// sockets.c
void swk_sockets_prepare(void);
long swk_sockets_call(long number, const long a[6]);
void swk_sockets_restore(void);

// transfer.c
long swk_transfer_call(long number, const long a[6]);

// client.c The server's end of the connection to the client.
struct swk_inbox {
  // The unread bytes are from next to end. With datagrams or packets, they are one message.
  const uint8_t *next, *end;
  // The client has closed its side, and the server has shut down writing or reading.
  bool hung_up, shut, read_shut;
  // How many bytes make it readable, and how many of the server's descriptors lead to it.
  int low_water, open;
  // How many bytes the server has sent, and how many of the first are kept for the digest.
  size_t sent, kept;
};
extern struct swk_inbox *swk_inbox;
bool swk_client_find(struct pollfd *candidates, size_t count, int *chosen);
void swk_client_begin(void);
void swk_client_send(const uint8_t *message, size_t size);
void swk_client_hang_up(void);
bool swk_client_addressed(const struct msghdr *message);
short swk_client_events(void);
long swk_client_read(struct msghdr *message, int flags);
long swk_client_write(const struct msghdr *message);
uint64_t swk_client_digest(void);
bool swk_data_ports_connect(void);
void swk_data_ports_close(void);

// poll.c
void swk_poll_prepare(void);
long swk_poll_call(long number, const long a[6]);
void swk_poll_arrived(void);
void swk_poll_closed(int fd);
void swk_poll_restore(void);

// probes.c
void swk_probes_prepare(void);
// Translates code that has called probes. No thread of the server may be running.
void swk_probes_translate(void);
// Returns the address in the server's code that pc stands for. Translated code cannot be unwound.
uintptr_t swk_probes_origin(uintptr_t pc);

// feedback.c
void swk_feedback_prepare(void);
uint32_t swk_edges_count(void);
uint32_t swk_edges_take(uint32_t *hits, bool wanted);
uint64_t swk_watches_read(void);
uint64_t swk_watches_note(uint64_t before, struct swk_execution *execution);

#pragma GCC visibility pop
