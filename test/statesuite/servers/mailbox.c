// A login record, allocated after the first exchange; text. A pool's leftovers, pointers into it, and nonces.
#include "suite.h"

// What a request allocates is given back all at once, and is not cleared.
struct pool {
  char *next, *end;
  char memory[4096];
};

struct request {
  uint64_t trace_id, began;
  size_t count;
  char *words[4];
};

struct login {
  uint64_t token, since;
  char user[24];
  // NULL until one is selected.
  char *mailbox;
  bool read_only, idling;
};

struct connection {
  int fd;
  struct pool *pool;
  struct request *request;
  struct login *login;
  uint64_t busy_ns;
  char line[256];
};

static void pool_clear(struct pool *pool) {
  pool->next = pool->memory;
  pool->end = pool->memory + sizeof pool->memory;
}

static void *pool_take(struct pool *pool, size_t size) {
  size = (size + 7) & ~(size_t)7;
  require(size <= (size_t)(pool->end - pool->next), "the pool is full");
  void *block = pool->next;
  pool->next += size;
  return block;
}

static char *pool_join(struct pool *pool, const char *a, const char *b) {
  char *text = pool_take(pool, strlen(a) + strlen(b) + 1);
  strcpy(stpcpy(text, a), b);
  return text;
}

static struct request *parse(struct pool *pool, char *line) {
  struct request *request = pool_take(pool, sizeof *request);
  *request = (struct request){.trace_id = nonce(), .began = now_ns()};
  char *rest;
  for (char *word = strtok_r(line, " ", &rest); word && request->count < COUNT(request->words);
       word = strtok_r(NULL, " ", &rest))
    request->words[request->count++] = pool_join(pool, word, "");
  return request;
}

static bool asks(const struct request *request, const char *verb, size_t arguments) {
  return request->count == arguments + 1 && is(request->words[0], verb);
}

static void unselect(struct login *login) {
  free(login->mailbox);
  login->mailbox = NULL;
  login->read_only = false;
}

static void log_out(struct connection *c) {
  if (c->login)
    unselect(c->login);
  free(c->login);
  c->login = NULL;
}

static const char *log_in(struct connection *c, const char *user, const char *password) {
  if (strcmp(password, "secret") != 0)
    return pool_join(c->pool, "NO wrong password for ", user);
  struct login *login = calloc(1, sizeof *login);
  require(login, "calloc");
  login->token = nonce();
  login->since = now_ns();
  copy_text(login->user, sizeof login->user, user);
  c->login = login;
  return pool_join(c->pool, "OK welcome, ", login->user);
}

static const char *use_mailbox(struct connection *c, const struct request *request) {
  struct login *login = c->login;
  if (asks(request, "FETCH", 1))
    return pool_join(c->pool, "OK nothing new in ", login->mailbox);
  if (asks(request, "EXPUNGE", 0))
    return login->read_only ? "NO the mailbox is read-only" : "OK expunged";
  if (asks(request, "IDLE", 0)) {
    login->idling = true;
    return "+ idling";
  }
  if (asks(request, "CLOSE", 0)) {
    unselect(login);
    return "OK closed";
  }
  return "BAD unknown command";
}

static const char *handle(struct connection *c, const struct request *request) {
  struct login *login = c->login;
  if (login && login->idling) {
    if (!asks(request, "DONE", 0))
      return "BAD expected DONE";
    login->idling = false;
    return "OK no longer idling";
  }
  if (asks(request, "NOOP", 0))
    return "OK nothing done";
  if (asks(request, "CAPABILITY", 0))
    return "OK IDLE UNAUTHENTICATE";
  if (!login)
    return asks(request, "LOGIN", 2) ? log_in(c, request->words[1], request->words[2]) : "BAD log in first";
  if (asks(request, "UNAUTHENTICATE", 0)) {
    log_out(c);
    return "OK logged out";
  }
  if (asks(request, "SELECT", 1) || asks(request, "EXAMINE", 1)) {
    unselect(login);
    login->mailbox = strdup(request->words[1]);
    login->read_only = asks(request, "EXAMINE", 1);
    return pool_join(c->pool, "OK opened ", login->mailbox);
  }
  return login->mailbox ? use_mailbox(c, request) : "BAD select a mailbox first";
}

static void serve(int fd) {
  struct connection *c = calloc(1, sizeof *c);
  require(c && (c->pool = malloc(sizeof *c->pool)), "allocating a connection");
  c->fd = fd;
  say(fd, "OK ready\r\n");
  for (;;) {
    TRUTH("%s%s",
          NAME(c->login ? 1 + !!c->login->mailbox + c->login->read_only : 0, "anonymous", "logged in",
               "selected", "examining"),
          c->login && c->login->idling ? ", idling" : "");
    if (!receive_line(fd, c->line, sizeof c->line))
      break;
    pool_clear(c->pool);
    c->request = parse(c->pool, c->line);
    const char *reply = pool_join(c->pool, handle(c, c->request), "\r\n");
    transmit(fd, reply, strlen(reply));
    c->busy_ns += now_ns() - c->request->began;
  }
  log_out(c);
  free(c->pool);
  free(c);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
