// An enum and a pointer, allocated after the first exchange; text. A pool's leftovers, nonces and counters.
#include "suite.h"

// Strings come from a pool of cells, which are not wiped when they are given back.
struct cell {
  struct cell *next;
  char text[120];
};

struct backend {
  uint64_t cancel_key, transaction_id, statement_began_at;
  enum { IDLE, IN_TRANSACTION, ABORTED } status;
  struct cell *prepared, *free_cells;
  unsigned statements, commits, rollbacks;
  struct cell cells[4];
};

static struct cell *pool_copy(struct backend *b, const char *text) {
  struct cell *cell = b->free_cells;
  b->free_cells = cell->next;
  copy_text(cell->text, sizeof cell->text, text);
  return cell;
}

static void pool_free(struct backend *b, struct cell *cell) {
  cell->next = b->free_cells;
  b->free_cells = cell;
}

static struct backend *start_backend(void) {
  struct backend *b = calloc(1, sizeof *b);
  require(b, "calloc");
  b->cancel_key = nonce();
  for (size_t i = 0; i < COUNT(b->cells); i++)
    pool_free(b, &b->cells[i]);
  return b;
}

// Returns the tag of the reply, or NULL for an error.
static const char *execute(struct backend *b, char *verb) {
  char *rest = split_word(verb);
  if ((is(verb, "COMMIT") || is(verb, "ROLLBACK")) && b->status != IDLE) {
    bool commit = is(verb, "COMMIT") && b->status == IN_TRANSACTION;
    b->commits += commit;
    b->rollbacks += !commit;
    b->status = IDLE;
    return commit ? "COMMIT" : "ROLLBACK";
  }
  if (b->status == ABORTED)
    return NULL;
  if (is(verb, "BEGIN") && b->status == IDLE) {
    b->transaction_id = nonce();
    b->status = IN_TRANSACTION;
    return "BEGIN";
  }
  if (is(verb, "PREPARE") && *rest && !b->prepared) {
    b->prepared = pool_copy(b, rest);
    return "PREPARE";
  }
  if (is(verb, "DEALLOCATE") && b->prepared) {
    pool_free(b, b->prepared);
    b->prepared = NULL;
    return "DEALLOCATE";
  }
  if (is(verb, "EXECUTE") && b->prepared)
    return "EXECUTE 1";
  return is(verb, "SELECT") && *rest ? "SELECT 1" : NULL;
}

static void query(struct backend *b, int fd, const char *line) {
  b->statement_began_at = now_ns();
  b->statements++;
  struct cell *parsed = pool_copy(b, line);
  const char *tag = execute(b, parsed->text);
  pool_free(b, parsed);
  if (!tag && b->status == IN_TRANSACTION)
    b->status = ABORTED;
  say(fd, "%s\n", tag ? tag : "ERROR cannot run that here");
}

static void serve(int fd) {
  struct backend *b = NULL;
  for (char line[120];;) {
    TRUTH("%s%s", b ? NAME(b->status, "idle", "in a transaction", "aborted") : "new",
          b && b->prepared ? ", prepared" : "");
    if (!receive_line(fd, line, sizeof line))
      break;
    if (b) {
      query(b, fd, line);
    } else if (is(line, "STARTUP shop")) {
      b = start_backend();
      say(fd, "READY %jx\n", (uintmax_t)b->cancel_key);
    } else {
      say(fd, "ERROR no such database\n");
    }
  }
  free(b);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
