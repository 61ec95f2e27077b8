// Stack; text. A handler pointer, with a descriptor, counters, clocks and the last request.
#include "suite.h"

// The git daemon's exchanges, one packet line to a message.
struct client {
  int fd;
  void (*on_line)(struct client *, const char *verb, const char *argument);
  uint64_t connected_at, active_at;
  size_t bytes_in;
  unsigned lines, packs;
  char line[160];
};

typedef void handler(struct client *c, const char *verb, const char *argument);
static handler choose_service, first_want, more_wants, haves, updates, pack_data;

static bool is_object(const char *id) { return strspn(id, "0123456789abcdef") >= 7; }

static void advance(struct client *c, handler *next, const char *reply) {
  c->on_line = next;
  say(c->fd, "%s\n", reply);
}

static void choose_service(struct client *c, const char *verb, const char *argument) {
  if (strcmp(argument, "/project.git"))
    say(c->fd, "ERR no such repository\n");
  else if (is(verb, "git-upload-pack"))
    advance(c, first_want, "ref 3f2a91c refs/heads/main");
  else if (is(verb, "git-receive-pack"))
    advance(c, updates, "ref 3f2a91c refs/heads/main");
  else
    say(c->fd, "ERR service not enabled\n");
}

static void first_want(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "want") && is_object(argument))
    advance(c, more_wants, "ok");
  else if (is(verb, "0000"))
    advance(c, choose_service, "ok nothing to send");
  else
    say(c->fd, "ERR expected want\n");
}

static void more_wants(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "0000"))
    advance(c, haves, "ok");
  else
    say(c->fd, is(verb, "want") && is_object(argument) ? "ok\n" : "ERR expected want\n");
}

static void haves(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "done")) {
    c->packs++;
    advance(c, choose_service, "PACK 3 objects");
  } else if (is(verb, "have") && is_object(argument)) {
    say(c->fd, is(argument, "77b0e4d") ? "ACK common\n" : "NAK\n");
  } else {
    say(c->fd, "ERR expected have\n");
  }
}

static void updates(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "0000"))
    advance(c, pack_data, "ok");
  else
    say(c->fd, is_object(verb) && !strncmp(argument, "refs/", 5) ? "ok\n" : "ng bad update\n");
}

static void pack_data(struct client *c, const char *verb, const char *argument) {
  if (is(verb, "trailer")) {
    c->packs++;
    advance(c, choose_service, is_object(argument) ? "unpack ok" : "ng bad checksum");
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    struct client c = {.fd = next_client(listener), .on_line = choose_service};
    c.connected_at = now_ns();
    for (;;) {
      TRUTH("%s", c.on_line == choose_service ? "new"
                  : c.on_line == first_want   ? "advertised"
                  : c.on_line == more_wants   ? "wants"
                  : c.on_line == haves        ? "haves"
                  : c.on_line == updates      ? "updates"
                                              : "pack");
      size_t size = receive_line(c.fd, c.line, sizeof c.line);
      if (!size)
        break;
      c.bytes_in += size;
      c.lines++;
      c.active_at = now_ns();
      char *argument = split_word(c.line);
      c.on_line(&c, c.line, argument);
    }
    close(c.fd);
  }
}
