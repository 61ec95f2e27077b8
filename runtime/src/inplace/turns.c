// Plays a trial by the rules of the agent's conversation: when the work on a message is over, and which of
// the server's waits run out on the way.
#ifdef __x86_64__
#include "private.h"

// A thread that keeps sleeping instead of answering is left to the executor, which has a clock.
#define MAX_STUCK 64

enum end { WAITS, CLOSED, UNREAD, OVER };

struct talk {
  // In the units of live.received.
  uint64_t sent;
  // The threads that are left in this round of short waits, and what the server had done before it.
  uint32_t due, rounds, idle;
  uint64_t progress;
};

static bool waits_for(const struct swk_green *t, uint32_t bits) {
  return t->state != GREEN_FREE && t->task && t->task->state == SWK_TASK_PARKED && (t->task->waits & bits);
}

static bool timed(const struct swk_green *t) {
  return waits_for(t, SWK_WAIT_ORDERS) && t->task->timeout >= 0;
}

static bool is_short(const struct swk_green *t) {
  return timed(t) && t->task->timeout <= SWK_SHORT_WAIT * MILLISECOND;
}

static bool served(const struct talk *talk) { return swk->live.received >= talk->sent; }

static uint32_t due_threads(const struct talk *talk) {
  uint32_t due = 0;
  struct swk_green *t;
  for (size_t i = 0; (t = swk_green(i)); i++) {
    bool sleeps = waits_for(t, SWK_WAIT_SLEEP),
         polls = sleeps && waits_for(t, SWK_WAIT_CLIENT | SWK_WAIT_LISTENER);
    bool works = is_short(t) || (sleeps && (t->born == swk->loop.turns || t->napped));
    if (timed(t) && ((is_short(t) && sleeps) || (works && !swk->live.replied) || (polls && !served(talk)))) {
      due |= 1 << i;
      t->napped |= is_short(t);
    }
  }
  return due;
}

static bool begin_round(struct talk *talk) {
  uint32_t due = due_threads(talk);
  if (!due || talk->rounds == SWK_MAX_ROUNDS)
    return false;
  // All three only ever rise.
  uint64_t progress = swk_edges_count() + swk->live.received + swk_inbox->replied;
  talk->idle = progress != talk->progress || !talk->rounds ? 0 : talk->idle + 1;
  talk->progress = progress;
  bool over = talk->idle >= SWK_SILENT_ROUNDS || (talk->idle && swk->live.replied);
  talk->rounds = over ? SWK_MAX_ROUNDS : talk->rounds + 1;
  talk->due = over ? 0 : due;
  return !over;
}

static struct swk_green *next_short(struct talk *talk) {
  while (talk->due || begin_round(talk)) {
    struct swk_green *t = swk_green(__builtin_ctz(talk->due));
    talk->due &= talk->due - 1;
    if (timed(t))
      return t;
  }
  return NULL;
}

// What the threads wait for, once no short wait is left.
struct outlook {
  bool for_client, has_reader, stuck;
  struct swk_green *earliest;
};

static struct outlook look(void) {
  struct outlook o = {false, false, false, NULL};
  bool delegated = false;
  struct swk_green *t;
  for (size_t i = 0; (t = swk_green(i)); i++) {
    bool reads = t->state != GREEN_FREE && t->task == &swk->tasks[swk->live.reader - 1];
    o.for_client |= waits_for(t, SWK_WAIT_CLIENT);
    o.has_reader |= reads;
    o.stuck |= reads && !waits_for(t, SWK_WAIT_IO);
    delegated |= waits_for(t, SWK_WAIT_PEER);
    if (timed(t) && (reads || !waits_for(t, SWK_WAIT_LISTENER) || !swk->live.accepted) &&
        (!o.earliest || t->task->deadline < o.earliest->task->deadline))
      o.earliest = t;
  }
  o.stuck &= !delegated;
  return o;
}

static enum end turn(struct talk *talk) {
  talk->due = talk->rounds = 0;
  for (int detours = 0; swk_threads_run();) {
    if (swk_looper->late)
      break;
    if (swk_seconds_visit())
      continue;
    struct swk_green *due = next_short(talk);
    if (due) {
      swk_green_expire(due);
      continue;
    }
    if ((swk_inbox->shut || !swk_inbox->open) && swk->settings.socket_type != SOCK_DGRAM)
      return CLOSED;
    struct outlook o = look();
    if (o.for_client)
      return WAITS;
    if (o.earliest && (o.stuck ? detours < MAX_STUCK : detours < SWK_MAX_DETOURS && !swk_inbox->hung_up)) {
      detours++;
      swk_green_expire(o.earliest);
    } else if (o.stuck || (!o.has_reader && !served(talk) && !swk_inbox->hung_up)) {
      swk_looper->late = true;
      break;
    } else {
      return served(talk) ? WAITS : UNREAD;
    }
  }
  if (swk_looper->late && !swk_looper->over)
    swk_looper->verdict = SWK_VERDICT_LATE;
  return OVER;
}

void swk_play(struct swk_execution *trial) {
  struct swk_loop *loop = &swk->loop;
  struct talk talk = {.sent = swk->live.received};
  uint64_t state = swk_watches_read();
  enum end end = WAITS;
  for (uint32_t i = 0; i < trial->count && end == WAITS; i++) {
    const uint32_t *start = &loop->starts[trial->first + i];
    uint64_t before = swk->live.received;
    talk.sent += swk->settings.socket_type == SOCK_STREAM ? start[1] - start[0] : 1;
    swk->live.replied = 0;
    loop->turns++;
    swk_client_send(loop->data + start[0], start[1] - start[0]);
    end = turn(&talk);
    trial->delivered += end != UNREAD || swk->live.received != before;
    if (end == WAITS && loop->watch_count) {
      uint64_t next = swk_watches_read();
      swk_watches_note(state, next, trial);
      state = next;
    }
  }
  // The server's clean-up after the client is where many bugs are.
  if ((end == WAITS || end == CLOSED) && swk->settings.socket_type != SOCK_DGRAM) {
    talk.sent++;
    loop->turns++;
    swk_client_hang_up();
    turn(&talk);
  }
}
#endif
