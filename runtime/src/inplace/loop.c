// The loop over trials, and its side of the talk with the executor. See inplace.h.
#include "inplace/inplace.h"

static void tell(const char *why, int call) {
  size_t size = 0;
  for (; why[size] && size + 1 < sizeof swk->loop.reason; size++)
    swk->loop.reason[size] = why[size];
  swk->loop.reason[size] = 0;
  swk->loop.call = call;
}

#ifdef __x86_64__
#include "private.h"

#include <cpuid.h>
#include <linux/futex.h>
#include <unwind.h>

// The frames that tell one crash from another, with the handler's own.
#define HASHED_FRAMES 16

struct swk_looper *swk_looper;

// The part of shared memory that each trial starts from.
static struct start {
  struct swk_live live;
  struct swk_task tasks[SWK_MAX_TASKS];
} * start;

static void announce(uint32_t state) {
  STORE(swk->loop.state, state);
  FETCH_ADD(swk->bell, 1);
  RAW(futex, P(&swk->bell), FUTEX_WAKE, 1);
}

static void hand_over(uint32_t state) {
  announce(state);
  while ((state = LOAD(swk->loop.state)) != SWK_LOOP_BUSY)
    RAW(futex, P(&swk->loop.state), FUTEX_WAIT, state);
}

_Noreturn void swk_spoil(const char *why) {
  RAW(rt_sigprocmask, SIG_SETMASK, P(&(uint64_t){UINT64_MAX}), 0, sizeof(uint64_t));
  tell(why, -1);
  for (;;)
    hand_over(SWK_LOOP_SPOILED);
}

// Returns zeroed memory that no trial undoes.
void *swk_loop_pages(size_t size) {
  long pages = RAW(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  // A server's limit on its data does not count shared memory.
  if (pages < 0)
    pages = RAW(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  if (pages < 0)
    swk_spoil("has no memory to spare");
  return (void *)pages;
}

_Noreturn void swk_execution_end(uint32_t verdict) {
  swk_looper->guarded = 1;
  swk_looper->over = true;
  swk_looper->verdict = verdict;
  swk_threads_leave();
}

_Noreturn void swk_abandon(const char *why) {
  tell(why ? why : "", why ? -1 : swk_looper->call);
  swk_execution_end(SWK_VERDICT_ABANDONED);
}

static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *depth) {
  swk_looper->stack_hash = swk_mix(swk_looper->stack_hash + _Unwind_GetIP(context));
  return ++*(int *)depth < HASHED_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// On a smashed stack the unwinder faults, and so comes here again.
_Noreturn void swk_loop_crash(uint64_t cause) {
  swk_looper->guarded = 1;
  if (!swk_looper->unwinding) {
    swk_looper->unwinding = true;
    swk_looper->stack_hash = swk_mix(cause) + swk_thread.last.pc;
    _Unwind_Backtrace(step, &(int){0});
  }
  swk_execution_end(SWK_VERDICT_CRASHED);
}

static size_t tasks_size(void) { return MIN(swk->live.task_count, SWK_MAX_TASKS) * sizeof *swk->tasks; }

static void undo(void) {
  swk_threads_end();
  swk_seconds_close();
  swk_descriptors_restore();
  swk_sockets_restore();
  swk_files_restore();
  swk_maps_restore();
  swk_pages_restore();
  swk_poll_restore();
  swk_copy(swk->tasks, start->tasks, tasks_size());
  swk_copy(&swk->live, &start->live, sizeof swk->live);
  if (swk_looper->files_changed)
    hand_over(SWK_LOOP_DIRTY);
  swk_looper->disturbed = swk_looper->files_changed = swk_looper->keeps_socket = false;
}

// Returns where the next trial's hits start.
static uint32_t run(struct swk_execution *trial, uint32_t hits) {
  struct swk_looper *looper = swk_looper;
  looper->over = looper->late = looper->unwinding = false;
  looper->verdict = SWK_VERDICT_FINISHED;
  trial->delivered = trial->state = trial->transition = 0;
  swk_threads_begin();
  swk_client_begin();
  swk_play(trial);

  trial->verdict = looper->verdict;
  trial->hits_end = hits + swk_edges_take(swk->loop.hits + hits, looper->verdict == SWK_VERDICT_FINISHED);
  bool wanted = trial->hits_end > hits || (trial->wishes & SWK_WISH_DIGEST);
  trial->digest = looper->unwinding ? looper->stack_hash : wanted ? swk_client_digest() : 0;
  return trial->hits_end;
}

static _Noreturn void control(void) {
  struct swk_loop *loop = &swk->loop;
  swk_traps_install();
  swk_pages_protect();
  for (;;) {
    hand_over(SWK_LOOP_IDLE);
    for (uint32_t hits = 0; loop->done < MIN(loop->count, SWK_MAX_BATCH_INPUTS) && !LOAD(loop->stop) &&
                            hits <= COUNT(loop->hits) - swk_map_size();) {
      hits = run(&loop->batch[loop->done], hits);
      FETCH_ADD(loop->done, 1);
      undo();
    }
  }
}

// The kernel writes to this part of a thread whenever it likes, and ends the process if it cannot.
static void stop_restartable_sequences(void) {
  extern const ptrdiff_t __rseq_offset __attribute__((weak));
  extern const unsigned __rseq_size __attribute__((weak));
  enum { UNREGISTER = 1, LEAST_SIZE = 32, SIGNATURE = 0x53053053 };
  if (&__rseq_size && __rseq_size &&
      RAW(rseq, P(pthread_self()) + __rseq_offset, __rseq_size > LEAST_SIZE ? __rseq_size : LEAST_SIZE,
          UNREGISTER, SIGNATURE))
    swk_spoil("has restartable sequences that cannot be stopped");
}

static bool has_avx2(void) {
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return false;
  const unsigned vector_registers = 6;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & vector_registers) == vector_registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
         (b & bit_AVX2);
}

void swk_loop(void) {
  swk_looper = swk_loop_pages(sizeof *swk_looper);
  swk_looper->guarded = 1;
  swk_looper->wide = has_avx2();
  swk->live.tracing = 0;
  swk_written_stop();
  stop_restartable_sequences();
  swk_traps_prepare();
  swk_files_prepare();
  swk_sockets_prepare();
  swk_descriptors_prepare();
  swk_poll_prepare();
  swk_maps_prepare();
  swk_pages_prepare();
  swk_threads_prepare();
  swk_news_prepare();
  swk_calls_shorten();
  start = swk_loop_pages(sizeof *start);
  start->live = swk->live;
  swk_copy(start->tasks, swk->tasks, tasks_size());
  swk_looping = true;
  swk_threads_enter(control);
  swk_looper->guarded = 0;
}
#else
_Noreturn void swk_loop_crash(uint64_t cause) { (void)cause, swk_freeze(); }

enum swk_role swk_loop_role(int fd) { return (void)fd, SWK_FILE; }

bool swk_files_untouched(void) { return false; }

bool swk_loop_give_back(void *start, size_t size) { return (void)start, (void)size, false; }

void swk_loop(void) {
  tell("is not built for x86-64", -1);
  STORE(swk->loop.state, SWK_LOOP_SPOILED);
  swk_ring();
  swk_freeze();
}
#endif
