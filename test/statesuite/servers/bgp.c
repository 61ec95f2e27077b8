// Stack; binary. An enum and a bool, with the peer's last request, clocks, counters and a descriptor.
#include "suite.h"

// A message is a type, a length of one byte, and a body.
enum { OPEN = 1, UPDATE, NOTIFICATION, KEEPALIVE, REFRESH };
enum { BAD_HEADER = 1, BAD_OPEN, BAD_UPDATE, OUT_OF_ORDER = 5 };
enum fsm { OPEN_SENT, OPEN_CONFIRM, SYNCING, ESTABLISHED };

struct peer {
  int fd;
  enum fsm fsm;
  bool can_refresh;
  struct {
    uint32_t received[REFRESH + 1], sent, errors;
  } stats;
  uint64_t last_read, last_write;
  uint8_t in[260];
};

static void put(struct peer *p, const uint8_t *message) {
  transmit(p->fd, message, 2 + message[1]);
  p->stats.sent++;
  p->last_write = now_ns();
}

static void notify(struct peer *p, uint8_t code) {
  p->stats.errors++;
  put(p, (uint8_t[]){NOTIFICATION, 1, code});
}

static void handle(struct peer *p, uint8_t type, const uint8_t *body, size_t size) {
  p->stats.received[type]++;
  if (type == NOTIFICATION) {
    p->fsm = OPEN_SENT;
    p->can_refresh = false;
  } else if (type == OPEN && p->fsm == OPEN_SENT) {
    if (size < 4 || body[0] != 4 || (body[1] << 8 | body[2]) != 65001)
      return notify(p, BAD_OPEN);
    p->can_refresh = body[3] & 1;
    p->fsm = OPEN_CONFIRM;
    put(p, (uint8_t[]){KEEPALIVE, 0});
  } else if (type == KEEPALIVE && p->fsm != OPEN_SENT) {
    if (p->fsm == OPEN_CONFIRM)
      p->fsm = SYNCING;
    put(p, (uint8_t[]){KEEPALIVE, 0});
  } else if (type == UPDATE && p->fsm >= SYNCING) {
    if (size && (body[0] > 32 || size != 1 + (body[0] + 7u) / 8))
      return notify(p, BAD_UPDATE);
    // An empty update ends the peer's table, and we answer with ours.
    if (!size && p->fsm == SYNCING) {
      p->fsm = ESTABLISHED;
      put(p, (uint8_t[]){UPDATE, 2, 8, 10});
    }
  } else if (type == REFRESH && p->fsm == ESTABLISHED && p->can_refresh) {
    put(p, (uint8_t[]){UPDATE, 2, 8, 10});
  } else {
    notify(p, OUT_OF_ORDER);
  }
}

static void serve(int fd) {
  struct peer p = {.fd = fd};
  put(&p, (uint8_t[]){OPEN, 4, 4, 0xfd, 0xe8, 1});
  for (;;) {
    TRUTH("%s%s", NAME(p.fsm, "open sent", "open confirm", "syncing", "established"),
          p.can_refresh ? ", refresh" : "");
    size_t size = receive(fd, p.in, sizeof p.in);
    if (!size)
      break;
    p.last_read = now_ns();
    if (size < 2 || p.in[0] < OPEN || p.in[0] > REFRESH || p.in[1] > size - 2)
      notify(&p, BAD_HEADER);
    else
      handle(&p, p.in[0], p.in + 2, p.in[1]);
  }
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
