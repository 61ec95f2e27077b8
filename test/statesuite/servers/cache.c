// Heap; text. Bit flags and a value that may be NULL, with an id, clocks, counters and the last request.
#include "suite.h"

enum { AUTHENTICATED = 1, SUBSCRIBED = 2, REPLICA = 4 };

struct client {
  uint64_t id;
  int fd;
  unsigned flags;
  // The cache has one slot for each client.
  char *value;
  time_t created, last_interaction;
  unsigned long commands, hits, misses, bytes_in;
  char query[200];
};

static void store(struct client *c, const char *value) {
  free(c->value);
  c->value = NULL;
  if (value)
    require((c->value = strdup(value)), "strdup");
}

static const char *execute(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "PING"))
    return "+PONG";
  if (is(verb, "RESET")) {
    c->flags = 0;
    store(c, NULL);
    return "+RESET";
  }
  if (c->flags & SUBSCRIBED) {
    if (!is(verb, "UNSUBSCRIBE"))
      return "-ERR only UNSUBSCRIBE, PING and RESET are allowed";
    c->flags &= ~SUBSCRIBED;
    return "+OK";
  }
  if (is(verb, "AUTH")) {
    if (strcmp(argument, "quince") != 0)
      return "-WRONGPASS invalid password";
    c->flags |= AUTHENTICATED;
    return "+OK";
  }
  if (!(c->flags & AUTHENTICATED))
    return "-NOAUTH authentication required";
  if (is(verb, "EXISTS")) {
    c->hits += c->value != NULL;
    c->misses += c->value == NULL;
    return c->value ? ":1" : ":0";
  }
  if (is(verb, "READONLY")) {
    c->flags |= REPLICA;
  } else if (is(verb, "READWRITE")) {
    c->flags &= ~REPLICA;
  } else if (is(verb, "SUBSCRIBE") && !(c->flags & REPLICA)) {
    c->flags |= SUBSCRIBED;
  } else if ((is(verb, "SET") && *argument) || is(verb, "DEL")) {
    if (c->flags & REPLICA)
      return "-READONLY cannot write to a replica";
    store(c, is(verb, "SET") ? argument : NULL);
  } else {
    return "-ERR unknown command";
  }
  return "+OK";
}

int main(void) {
  uint64_t next_id = 1;
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct client *c = malloc(sizeof *c);
    require(c, "malloc");
    *c = (struct client){.id = next_id++, .fd = fd, .created = time(NULL)};
    for (;;) {
      TRUTH("%s%s",
            c->flags & SUBSCRIBED ? "subscribed"
            : c->flags & REPLICA  ? "read-only"
            : c->flags            ? "authenticated"
                                  : "new",
            c->value ? ", value" : "");
      size_t size = receive_line(fd, c->query, sizeof c->query);
      if (!size || is(c->query, "QUIT"))
        break;
      c->bytes_in += size;
      c->commands++;
      c->last_interaction = time(NULL);
      char *argument = split_word(c->query);
      say(fd, "%s\r\n", execute(c, c->query, argument));
    }
    free(c->value);
    free(c);
    close(fd);
  }
}
