// A handler pointer, allocated after the first exchange; binary. Nonces, keys, counters and a scratch buffer.
#include "suite.h"

// A record is a type, the size of its body, and the body. Its answer has the type with the top bit set.
enum type { HELLO = 1, KEY_SHARE, LOGIN, OPEN, DATA, REKEY, SHUT, HEARTBEAT, GOODBYE, ALERT = 0x7f };
enum alert { NONE, TRUNCATED, UNEXPECTED, BAD_VALUE, DENIED };
enum { ANSWER = 0x80, VERSION = 2, SHARE_SIZE = 8 };

struct record {
  uint8_t type, size, body[UINT8_MAX];
};

struct peer;
typedef enum alert handler(struct peer *, const struct record *);

struct peer {
  uint64_t cookie, key;
  handler *expect;
  uint64_t keyed_at, relayed;
  uint32_t records;
  uint8_t plain[UINT8_MAX];
};

static handler await_share, await_login, await_open, relay, await_new_share;

static int sink;
static unsigned long handshakes, alerts;

static enum alert derive_key(struct peer *p, const struct record *r, handler *next) {
  if (r->type != KEY_SHARE)
    return UNEXPECTED;
  if (r->size != SHARE_SIZE)
    return BAD_VALUE;
  uint64_t share;
  memcpy(&share, r->body, sizeof share);
  p->key = (share ^ p->cookie) * UINT64_C(0x9e3779b97f4a7c15) + nonce();
  p->keyed_at = now_ns();
  p->expect = next;
  return NONE;
}

static enum alert await_share(struct peer *p, const struct record *r) {
  return derive_key(p, r, await_login);
}

static enum alert await_new_share(struct peer *p, const struct record *r) { return derive_key(p, r, relay); }

static enum alert await_login(struct peer *p, const struct record *r) {
  if (r->type != LOGIN)
    return UNEXPECTED;
  if (r->size != 6 || memcmp(r->body, "ticket", 6) != 0)
    return DENIED;
  p->expect = await_open;
  return NONE;
}

static enum alert await_open(struct peer *p, const struct record *r) {
  if (r->type != OPEN)
    return UNEXPECTED;
  if (!r->size)
    return BAD_VALUE;
  dprintf(sink, "channel %.*s\n", r->size, (const char *)r->body);
  p->expect = relay;
  return NONE;
}

static enum alert relay(struct peer *p, const struct record *r) {
  switch (r->type) {
  case DATA:
    for (size_t i = 0; i < r->size; i++)
      p->plain[i] = r->body[i] ^ (uint8_t)(p->key >> i % 8 * 8);
    require(write(sink, p->plain, r->size) == r->size, "relaying");
    p->relayed += r->size;
    return NONE;
  case REKEY:
    p->expect = await_new_share;
    return NONE;
  case SHUT:
    p->expect = await_open;
    return NONE;
  default:
    return UNEXPECTED;
  }
}

// Nothing is allocated for a client until it has said hello.
static enum alert handle(struct peer **peer, const struct record *r) {
  if (r->type == HEARTBEAT)
    return NONE;
  if (*peer && r->type == GOODBYE) {
    free(*peer);
    *peer = NULL;
    return NONE;
  }
  if (*peer) {
    (*peer)->records++;
    return (*peer)->expect(*peer, r);
  }
  if (r->type != HELLO)
    return UNEXPECTED;
  if (r->size < 1 || r->body[0] != VERSION)
    return BAD_VALUE;
  require((*peer = calloc(1, sizeof **peer)), "calloc");
  (*peer)->cookie = nonce();
  (*peer)->expect = await_share;
  handshakes++;
  return NONE;
}

static void serve(int fd) {
  struct peer *peer = NULL;
  for (struct record r;;) {
    TRUTH("%s", !peer                         ? "new"
                : peer->expect == await_share ? "greeted"
                : peer->expect == await_login ? "keyed"
                : peer->expect == await_open  ? "logged in"
                : peer->expect == relay       ? "relaying"
                                              : "rekeying");
    size_t size = receive(fd, &r, sizeof r);
    if (!size)
      break;
    enum alert alert = size >= 2 && r.size <= size - 2 ? handle(&peer, &r) : TRUNCATED;
    alerts += alert != NONE;
    uint8_t answer[] = {ANSWER | (alert ? ALERT : r.type), 1, alert};
    transmit(fd, answer, sizeof answer);
  }
  dprintf(sink, "%lu handshakes and %lu alerts so far\n", handshakes, alerts);
  free(peer);
  close(fd);
}

int main(void) {
  require((sink = open("/dev/null", O_WRONLY)) >= 0, "opening the sink");
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
