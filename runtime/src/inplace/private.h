// What the files of the in-place loop share among themselves.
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

#define P(pointer) ((long)(pointer))

// loop.c. This outlives each trial. What is in ordinary variables goes back with the rest of memory.
struct swk_looper {
  // over is set once the trial has a verdict.
  bool over, late, unwinding;
  uint32_t verdict;
  uint64_t stack_hash;
  // Above 0 in code that must not be left halfway.
  volatile int guarded;
  // The system call at hand, and the stack pointer that it was made with.
  long call;
  uintptr_t caller_stack;
  // Rises with all that could end a wait. disturbed is set once a descriptor from before may be readable.
  uint32_t events;
  bool disturbed, files_changed;
  // The server has closed an old socket, which the loop keeps open.
  bool keeps_socket;
  // Whether the processor has AVX2, and the signals that the server had blocked.
  bool wide;
  uint64_t first_mask;
  uint8_t scratch[SCRATCH];
};
extern struct swk_looper *swk_looper;
void *swk_loop_pages(size_t size);
_Noreturn void swk_execution_end(uint32_t verdict);
// why goes on from "the server". If it is null, the system call at hand is to blame.
_Noreturn void swk_abandon(const char *why);
_Noreturn void swk_spoil(const char *why);

// pages.c
void swk_pages_prepare(void);
void swk_pages_protect(void);
bool swk_pages_tracked(uintptr_t start, uintptr_t end);
bool swk_pages_reserved(uintptr_t start, uintptr_t end);
// Returns the traits of all the regions that overlap a range.
uint32_t swk_pages_traits(uintptr_t start, uintptr_t end);
bool swk_page_fault(uintptr_t address);
// Lets the kernel write to a range.
void swk_pages_open(long address, size_t size);
void swk_pages_zero(uintptr_t start, uintptr_t end);
void swk_pages_remove(uintptr_t start, uintptr_t end);
void swk_pages_restore(void);

// maps.c
void swk_maps_prepare(void);
long swk_maps_call(long number, const long a[6]);
// Counts what the trial adds to files, which are memory too.
void swk_maps_store(size_t size);
void swk_maps_restore(void);

// threads.c
struct swk_green {
  enum { GREEN_FREE, GREEN_READY, GREEN_POLLING, GREEN_FUTEX } state;
  struct swk_task *task;
  // The facts about it that last: SWK_FACT_NEW, SWK_FACT_PERIODIC and SWK_FACT_PREEXISTING.
  uint64_t facts;
  // Set while it is in a system call that came as a signal, and when its wait has been ended.
  bool trapped, expired;
  uint32_t events, *futex, *clear_tid;
  // What it has asked for.
  uint64_t mask;
  stack_t wanted_stack;
  uintptr_t tls;
  void *stack_pointer, *signal_stack;
  uintptr_t launch[16];
};
void swk_threads_prepare(void);
struct swk_green *swk_green(size_t index);
struct swk_green *swk_green_now(void);
void swk_threads_enter(void (*control)(void));
void swk_threads_begin(void);
bool swk_threads_run(void);
void swk_threads_end(void);
_Noreturn void swk_threads_leave(void);
void swk_green_trapped(bool trapped);
bool swk_green_poll(void);
void swk_green_expire(struct swk_green *thread);
long swk_threads_call(long number, const long a[6], const greg_t *registers);

// signals.c
void swk_traps_prepare(void);
void swk_traps_install(void);
long swk_signals_call(long number, const long a[6]);
bool swk_signal_ignored(int signal);

// calls.c. registers are those of a call that came as a signal.
void swk_calls_shorten(void);
// Leaves code that has raised guarded, and ends the trial if it has become late meanwhile.
void swk_unguard(void);
long swk_dispatch(long number, const long a[6], const greg_t *registers);

// descriptors.c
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
  // It is old if it leads to what the descriptor origin did when the loop began, and quiet if that had
  // nothing to read.
  bool old, quiet;
  int16_t origin;
};
void swk_descriptors_prepare(void);
const struct swk_descriptor *swk_descriptor(long fd);
ino_t swk_old_inode(int fd);
long swk_descriptor_added(long fd);
long swk_descriptor_hide(long fd);
long swk_descriptors_call(long number, const long a[6]);
void swk_descriptor_keep_flags(int fd);
void swk_descriptors_restore(void);

// files.c
void swk_files_prepare(void);
void swk_file_describe(int fd, const struct stat *status);
long swk_files_call(long number, const long a[6]);
long swk_file_transfer(long number, const long a[6], bool writes, size_t size);
void swk_file_changing(long fd);
void swk_files_restore(void);

// sockets.c
void swk_sockets_prepare(void);
long swk_sockets_call(long number, const long a[6]);
void swk_sockets_restore(void);

// transfer.c
long swk_transfer(long number, const long a[6]);

// client.c
struct swk_inbox {
  // What the client has sent is from next to end. A message that keeps its bounds is alone there.
  const uint8_t *next, *end;
  bool hung_up, shut, read_shut;
  // How many bytes make it readable, and how many of the server's descriptors lead to it.
  int low_water, open;
  size_t replied;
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
bool swk_seconds_visit(void);
void swk_seconds_close(void);

// poll.c
void swk_poll_prepare(void);
long swk_poll_call(long number, const long a[6]);
void swk_poll_arrived(void);
void swk_poll_closed(int fd);
void swk_poll_restore(void);

// turns.c
void swk_play(struct swk_execution *trial);

// news.c
void swk_news_prepare(void);
uint32_t swk_edges_count(void);
uint32_t swk_edges_take(uint32_t *hits, bool wanted);
uint64_t swk_watches_read(void);
uint64_t swk_watches_note(uint64_t before, struct swk_execution *trial);

#pragma GCC visibility pop
