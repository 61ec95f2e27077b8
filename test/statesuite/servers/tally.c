// Heap; text. Bit flags and a queue that may be empty, with a pool's leftovers, counters and a clock.
#include "suite.h"

enum { AUTHENTICATED = 1 << 0, READ_ONLY = 1 << 1, IN_MULTI = 1 << 2, DOOMED = 1 << 3 };

// A read of a counter adds 0 to it.
struct operation {
  struct operation *next;
  unsigned slot, amount;
  char key[24];
};

struct client {
  uint64_t id;
  int fd;
  unsigned flags;
  struct operation *queue, **tail;
  uint64_t commands, active_at;
  char query[192];
};

// Keys that hash alike share a counter.
static uint32_t counters[64];
static struct operation *spare;
static uint64_t clients, commits, aborts;

static unsigned slot_of(const char *key) {
  uint32_t hash = 5381;
  while (*key)
    hash = hash * 33 + (unsigned char)*key++;
  return hash % COUNT(counters);
}

static void enqueue(struct client *c, const char *key, unsigned amount) {
  struct operation *op = spare;
  if (op)
    spare = op->next;
  else
    require((op = malloc(sizeof *op)), "malloc");
  op->next = NULL;
  op->slot = slot_of(key);
  op->amount = amount;
  copy_text(op->key, sizeof op->key, key);
  *c->tail = op;
  c->tail = &op->next;
}

static void drop_queue(struct client *c) {
  *c->tail = spare;
  spare = c->queue;
  c->queue = NULL;
  c->tail = &c->queue;
}

// An error inside a transaction dooms it.
static void fail(struct client *c, const char *error) {
  if (c->flags & IN_MULTI) {
    c->flags |= DOOMED;
    drop_queue(c);
  }
  say(c->fd, "-%s\r\n", error);
}

static void add(struct client *c, const char *key, unsigned amount) {
  if (!*key)
    return fail(c, "ERR a key is required");
  if (amount && c->flags & READ_ONLY)
    return fail(c, "READONLY writes are off");
  if (!(c->flags & IN_MULTI))
    return say(c->fd, "+VALUE %u\r\n", counters[slot_of(key)] += amount);
  if (!(c->flags & DOOMED))
    enqueue(c, key, amount);
  say(c->fd, "+QUEUED\r\n");
}

static void finish(struct client *c, bool commit) {
  if (!(c->flags & IN_MULTI))
    return fail(c, "ERR no transaction");
  if (!commit || c->flags & DOOMED) {
    say(c->fd, "%s %ju\r\n", commit ? "-EXECABORT" : "+DISCARDED", (uintmax_t)++aborts);
  } else if (!c->queue) {
    say(c->fd, "+EMPTY\r\n");
  } else {
    for (struct operation *op = c->queue; op; op = op->next)
      counters[op->slot] += op->amount;
    say(c->fd, "+COMMITTED %ju\r\n", (uintmax_t)++commits);
  }
  drop_queue(c);
  c->flags &= ~(IN_MULTI | DOOMED);
}

static void execute(struct client *c) {
  const char *command = c->query, *argument = split_word(c->query);
  if (is(command, "PING"))
    return say(c->fd, "+PONG\r\n");
  if (is(command, "AUTH")) {
    if (strcmp(argument, "sesame") != 0)
      return fail(c, "WRONGPASS try again");
    c->flags |= AUTHENTICATED;
    return say(c->fd, "+OK\r\n");
  }
  if (!(c->flags & AUTHENTICATED))
    return fail(c, "NOAUTH authenticate first");
  if (is(command, "GET") || is(command, "INCR"))
    return add(c, argument, is(command, "INCR"));
  if (is(command, "EXEC") || is(command, "DISCARD"))
    return finish(c, is(command, "EXEC"));
  if (c->flags & IN_MULTI)
    return fail(c, "ERR not allowed in a transaction");
  if (is(command, "MULTI"))
    c->flags |= IN_MULTI;
  else if (is(command, "READONLY"))
    c->flags |= READ_ONLY;
  else if (is(command, "READWRITE"))
    c->flags &= ~READ_ONLY;
  else if (is(command, "RESET"))
    c->flags = 0;
  else
    return fail(c, "ERR unknown command");
  say(c->fd, "+OK\r\n");
}

static void serve(int fd) {
  struct client *c = calloc(1, sizeof *c);
  require(c, "calloc");
  c->id = ++clients;
  c->fd = fd;
  c->tail = &c->queue;
  for (;;) {
    TRUTH("%s%s%s%s%s", c->flags & AUTHENTICATED ? "authenticated" : "new",
          c->flags & READ_ONLY ? ", read-only" : "", c->flags & IN_MULTI ? ", in a transaction" : "",
          c->queue ? ", queued" : "", c->flags & DOOMED ? ", doomed" : "");
    if (!receive_line(fd, c->query, sizeof c->query))
      break;
    c->commands++;
    c->active_at = now_ns();
    execute(c);
  }
  drop_queue(c);
  free(c);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
