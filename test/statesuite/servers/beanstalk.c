// Heap; text. A handler pointer and a job pointer that may be NULL, with a pool's leftovers, ids and clocks.
#include "suite.h"

struct job {
  struct job *next_free;
  uint64_t id, created_at;
  unsigned reserves, releases;
  char body[96];
};

// A connection's tube holds one job.
struct connection {
  int fd;
  void (*on_line)(struct connection *);
  struct job *job;
  uint64_t active_at;
  unsigned long commands;
  char line[160];
};

static struct job *free_jobs;
static uint64_t last_id;

static void read_command(struct connection *c);

static void drop_job(struct connection *c) {
  if (c->job) {
    c->job->next_free = free_jobs;
    free_jobs = c->job;
    c->job = NULL;
  }
}

static void answer(struct connection *c, void (*next)(struct connection *), const char *word) {
  c->on_line = next;
  say(c->fd, "%s %ju\r\n", word, (uintmax_t)(c->job ? c->job->id : 0));
}

static void read_body(struct connection *c) {
  struct job *job = free_jobs;
  if (job)
    free_jobs = job->next_free;
  else
    require((job = malloc(sizeof *job)), "malloc");
  job->id = ++last_id;
  job->created_at = now_ns();
  job->reserves = job->releases = 0;
  copy_text(job->body, sizeof job->body, c->line);
  c->job = job;
  answer(c, read_command, "INSERTED");
}

static void read_while_buried(struct connection *c) {
  if (is(c->line, "kick"))
    answer(c, read_command, "KICKED");
  else
    answer(c, read_while_buried, is(c->line, "peek") ? "FOUND" : "NOT_FOUND");
}

static void read_while_reserved(struct connection *c) {
  if (is(c->line, "delete")) {
    drop_job(c);
    answer(c, read_command, "DELETED");
  } else if (is(c->line, "release")) {
    c->job->releases++;
    answer(c, read_command, "RELEASED");
  } else if (is(c->line, "bury")) {
    answer(c, read_while_buried, "BURIED");
  } else {
    answer(c, read_while_reserved, is(c->line, "touch") ? "TOUCHED" : "UNKNOWN_COMMAND");
  }
}

static void read_command(struct connection *c) {
  if (is(c->line, "put") && !c->job) {
    answer(c, read_body, "READY");
  } else if (is(c->line, "reserve") && c->job) {
    c->job->reserves++;
    answer(c, read_while_reserved, "RESERVED");
  } else if (is(c->line, "peek")) {
    answer(c, read_command, c->job ? "FOUND" : "NOT_FOUND");
  } else {
    answer(c, read_command, "REFUSED");
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct connection *c = calloc(1, sizeof *c);
    require(c, "calloc");
    c->fd = fd;
    c->on_line = read_command;
    for (;;) {
      TRUTH("%s", c->on_line == read_body             ? "awaiting a body"
                  : c->on_line == read_while_reserved ? "reserved"
                  : c->on_line == read_while_buried   ? "buried"
                  : c->job                            ? "ready"
                                                      : "empty");
      if (!receive_line(fd, c->line, sizeof c->line))
        break;
      c->active_at = now_ns();
      c->commands++;
      c->on_line(c);
    }
    drop_job(c);
    close(fd);
    free(c);
  }
}
