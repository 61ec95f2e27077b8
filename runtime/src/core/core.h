// What the runtime's files share. The runtime never uses the server's heap.
#pragma once

#include "contract.h"
#include "link.h"
#include "real.h"

#pragma GCC visibility push(hidden)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), (value), __ATOMIC_SEQ_CST)
#define FETCH_ADD(place, n) __atomic_fetch_add(&(place), (n), __ATOMIC_SEQ_CST)
#define SWAP_IF(place, old, new) __sync_bool_compare_and_swap(&(place), (old), (new))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define PAGE 4096
#define UP(address) (((uintptr_t)(address) + PAGE - 1) / PAGE * PAGE)
#define SECOND 1000000000LL
#define MILLISECOND 1000000LL
#define FOREVER (-1LL)

// start.c. swk is null when the server runs by hand, and then every call passes through.
extern struct swk_shared *swk;
static inline bool swk_has(uint32_t feature) { return swk && (swk->settings.features & feature); }
static inline bool swk_tracing(void) { return swk && swk->live.tracing; }
static inline uint32_t swk_map_size(void) { return __statewalk_mask + 1; }
static inline int swk_fail(int error) {
  errno = error;
  return -1;
}

// first.c and last.c bracket the runtime's code and variables, and middle.c divides the code.
extern char swk_data_start, swk_bss_start, __statewalk_bss_end;
void swk_text_start(void);
void swk_probes_start(void);
void swk_text_end(void);
static inline bool swk_in_runtime(uintptr_t pc) {
  return pc >= (uintptr_t)swk_text_start && pc < (uintptr_t)swk_text_end;
}

// support.c
void *swk_pages(size_t size);
void swk_copy(void *to, const void *from, size_t size);
void swk_lock(uint32_t *lock);
void swk_unlock(uint32_t *lock);
void swk_ring(void);
uint64_t swk_mix(uint64_t x);
int64_t swk_nanoseconds(const struct timespec *time);
struct timespec swk_timespec(int64_t nanoseconds);
bool swk_valid_time(const struct timespec *time);

#ifdef __x86_64__
// Makes a system call without libc, and returns a negative error number if it fails.
static inline long swk_raw(long number, const long a[6]) {
  register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}
#define RAW(name, ...) swk_raw(SYS_##name, (const long[6]){__VA_ARGS__})
#endif

// tasks.c
struct swk_thread_state {
  struct swk_last last;
  // The stretch at which the next fill ends, or 0 for none, and the one after it; what is filled in; and the
  // part of the stack that may be filled.
  struct swk_unused_stack {
    uintptr_t stretch, next_stretch, word, low, high;
  } unused;
  struct swk_task *task;
  // Set while the runtime calls something that may call it back.
  bool inside;
  // Set when a handler without SA_RESTART has run.
  bool interrupted;
  // Set once the thread's function has returned.
  bool ending;
  // Set in strdup and strndup.
  bool duplicating;
  // Sleeps that may still be skipped at once.
  unsigned credit;
  // Probes that found nothing, what they looked for, and sleeps in a row that followed one.
  unsigned spins, probed, idle_rounds;
  // The thread's repeatable ID, and the ID and Task of the child that it last forked.
  pid_t tid, child_pid;
  struct swk_task *child;
  // The real deadline of the timed wait that the thread is in, which an order brings forward.
  struct timespec *volatile deadline;
  // Where to go on if memory that is being copied cannot be read.
  sigjmp_buf *volatile recovery;
  void *signal_stack;
  struct swk_stack *stack;
  struct swk_trail *trail;
};
extern __thread struct swk_thread_state __statewalk_thread __attribute__((tls_model("initial-exec")));
#define swk_thread __statewalk_thread
// The real ID of this process.
extern pid_t swk_pid;
void swk_tasks_start(void);
struct swk_task *swk_task_reserve(void);
void swk_task_adopt(struct swk_task *task);
struct swk_task *swk_task(void);
void swk_task_set(uint32_t state);
void swk_park(uint32_t waits, int64_t timeout);
uint32_t swk_unpark(void);

// admission.c
void swk_admit(void);

// wait.c
void swk_progress(void);
int swk_wait(struct pollfd *fds, nfds_t count, int64_t timeout, const sigset_t *mask, uint32_t waits);
int swk_sleep(int64_t duration, const sigset_t *mask);
void swk_found_nothing(uint32_t waits);
uint32_t swk_waits_of(const struct pollfd *fds, nfds_t count);

// descriptors.c
enum swk_role { SWK_FILE, SWK_RANDOM, SWK_PIPE, SWK_SOCKET, SWK_LISTENER, SWK_CLIENT };
enum swk_role swk_role(int fd);
uint16_t swk_port(const struct sockaddr *address);
int swk_socket_option(int fd, int name);
bool swk_own_descriptor(int fd);
bool swk_may_close(int fd);
int swk_close_range(unsigned first, unsigned last, int flags);
uint32_t swk_role_waits(enum swk_role role);

// client.c
void swk_note_buffer(const void *address, size_t size, bool sent);
// call is one of SWK_CALL_*.
void swk_before_send(uint32_t call);
void swk_after_receive(uint32_t call, uint64_t amount);

// receive.c and send.c
ssize_t swk_read(uint32_t call, int fd, void *buffer, size_t size);
ssize_t swk_write(uint32_t call, int fd, const void *buffer, size_t size);
int swk_accept(int fd, __SOCKADDR_ARG peer, socklen_t *peer_size, int flags);

// handover.c
void swk_handover(void);

// inetd.c
void swk_inetd_start(void);

// steps.c
void swk_step(uintptr_t frame, uintptr_t place);

// compare.c
void swk_compare_integers(uintptr_t pc, uint64_t left, uint64_t right, unsigned size, int constant);

// Set in a process that has become an in-place loop.
extern bool swk_looping;

// ids.c
void swk_ids_start(const struct swk_task *before_exec);
void swk_ids_publish(void);
int swk_set_capabilities(const void *data);

// permissions.c
void swk_permissions_prepare(void *(*lasting_pages)(size_t));

// confinement.c
bool swk_confines(long number, const long arguments[6]);

// exit.c
void swk_exit_start(void);
void swk_exit_after_fork(void);
void swk_exit_note(void);

// leaks.c
void swk_leaks_start(void);
void swk_leaks_excuse(const void *block);
void swk_leaks_check(void);

// crypto.c
void swk_crypto_start(void);
void swk_crypto_seeding(uintptr_t caller);
void swk_crypto_replace(void);

// stdio.c
void swk_stdio_start(void);

// addresses.c
void swk_note_awaited(const struct pollfd *fds, nfds_t count);
bool swk_host_socket(const struct sockaddr *address, socklen_t length);

// epoll.c
void swk_epoll_renew(const int *sets, size_t count);
const struct epoll_event *swk_epoll_interest(int set, int fd, ino_t inode);

// modules.c
struct swk_own_module {
  struct swk_link *link;
  // Whether the link has all of its fields.
  bool whole;
  uintptr_t start, end, bias, data_end, bss_end;
  uint64_t key;
};
extern struct swk_own_module swk_own_modules[SWK_MAX_MODULES];
extern size_t swk_own_module_count;
void swk_modules_start(const void *stack);
void swk_modules_publish(void);
void swk_modules_refresh(void);
const struct swk_own_module *swk_own_module(uintptr_t address);
bool swk_in_libc(uintptr_t address);

// blocks.c. The lock also guards the list of stacks, and is held during a snapshot.
extern uint32_t swk_memory_lock;
void swk_block_add(const void *address, size_t size, uintptr_t caller, const struct swk_dump *origin);
bool swk_block_remove(const void *address, struct swk_dump *removed);
void swk_block_freed(const struct swk_dump *block);

// heap.c
void swk_heap_start(void);
// No pointer that is made of this byte is valid, and no number small.
#define GARBAGE 0xbe
// A server that is started to look for uninitialised reads has a plain build's memory until its client comes.
// Garbage might keep it from starting.
static inline bool swk_keeps_leftovers(void) { return swk->live.unzeroed && !swk->live.talking; }

// unused_stack.c
size_t swk_stack_size(const pthread_attr_t *attributes);
void swk_unused_stack_start(uintptr_t top, size_t size);
void swk_unused_stack_start_main(const void *top);
void swk_unused_stack_switching(const stack_t *to);
// The runtime has left something right below the server's frames, or may have far below.
void swk_unused_stack_touched(void);
void swk_unused_stack_spoiled(void);

// stacks.c
void swk_stack_record(void);
void swk_stack_forget(void);
void swk_stacks_after_fork(void);
void swk_stacks_dump(struct swk_snapshot *snapshot);

// snapshot.c
void swk_snapshot(int moment);
void swk_dump(struct swk_snapshot *snapshot, struct swk_dump dump, const void *extra, size_t extra_size);

// written.c
void swk_written_stop(void);

// signals.c and crash.c
void swk_signals_start(void);
const sigset_t *swk_without_reserved(const sigset_t *set, sigset_t *copy);
void swk_signals_unblock(void);
void swk_signal_stack_start(void);
void swk_signal_stack_end(void);
bool swk_is_fatal(int signal);
_Noreturn void swk_crash(int signal);
_Noreturn void swk_fault(const siginfo_t *fault);
// own is one of SWK_OWN_*.
_Noreturn void swk_give_up(uint32_t own);
_Noreturn void swk_freeze(void);
void swk_expect_report(void);
void swk_child_ended(int status);

// blame.c. Returns the place in the runtime that is to blame for the signal being handled, or 0.
uintptr_t swk_own_fault(const siginfo_t *fault);

// process.c and pids.c
void swk_process_start(void);
pid_t swk_pid_reserve(void);
void swk_pid_bind(pid_t repeatable, pid_t real);
void swk_pid_become(pid_t repeatable);
void swk_pid_rebind(void);
void swk_pid_translate_environment(char **environment);
pid_t swk_own_pid(void);
pid_t swk_own_tid(void);
void swk_translate_signals(int fd, void *records, size_t size);
pid_t swk_to_real(pid_t pid);
pid_t swk_to_repeatable(pid_t pid);

// clock.c
void swk_clock_reach(int64_t skipped);
int64_t swk_clock_now(clockid_t clock);
int64_t swk_real_now(clockid_t clock);
clockid_t swk_clock_of(int64_t time);

// random.c
void swk_random_reseed(uint64_t seed);
void swk_random_fill(void *buffer, size_t size);

// dropped.c
void swk_thread_created(pthread_t thread);
void swk_threads_drop(void);
void swk_threads_after_fork(void);
void swk_thread_needed(pthread_t thread);

// timers.c
int64_t swk_timer_next(void);
void swk_timers_fire(void);
void swk_timer_forget(int fd);

// sync.c
struct swk_timed_wait {
  struct timespec real;
  int64_t deadline;
};
void swk_timed_begin(struct swk_timed_wait *wait, clockid_t clock, const struct timespec *deadline);
bool swk_timed_end(const struct swk_timed_wait *wait, bool ran_out);

// template.c, inherited.c and mappings.c. The last two return why no clean copy can be made, or null.
void swk_serve_copies(void);
void swk_inherited_start(void);
const char *swk_inherited_save(void);
const char *swk_inherited_restore(void);
void swk_inherited_renew(void);
bool swk_inherited_file(ino_t inode);
const char *swk_mappings_save(void);
void swk_mappings_restore(void);

#pragma GCC visibility pop
