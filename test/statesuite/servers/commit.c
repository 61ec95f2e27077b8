// A two-phase commit participant; binary. One word of flags in a struct on the stack, with no noise.
#include "suite.h"

enum {
  TX_OPEN = 1 << 0,
  TX_DIRTY = 1 << 3,
  TX_DOOMED = 1 << 4, // A write failed, so the vote will be no.
  TX_PREPARED = 1 << 9,
  TX_DECIDED = 1 << 10, // Remembered until the coordinator says to forget.
  TX_COMMITTED = 1 << 11,
};

// A frame is a type, a zero byte, and a payload.
struct frame {
  uint8_t type, reserved, payload[30];
};

struct participant {
  int coordinator;
  uint32_t node, flags;
  char log_path[64];
};

static bool only(const struct participant *p, uint32_t allowed) { return p->flags && !(p->flags & ~allowed); }

// Answers K (done), Y or N (a vote), R (read-only), C or A (the outcome), or E.
static char apply(struct participant *p, const struct frame *f, size_t payload_size) {
  const uint32_t working = TX_OPEN | TX_DIRTY;
  if (f->type == 'B' && !p->flags) {
    p->flags = TX_OPEN;
    return 'K';
  }
  if (f->type == 'W' && only(p, working)) {
    bool valid = memchr(f->payload, '=', payload_size);
    p->flags |= valid ? TX_DIRTY : TX_DOOMED;
    return valid ? 'K' : 'E';
  }
  if (f->type == 'P' && (p->flags & TX_DOOMED)) {
    p->flags = TX_DECIDED;
    return 'N';
  }
  if (f->type == 'P' && (p->flags & TX_OPEN)) {
    p->flags = p->flags & TX_DIRTY ? TX_PREPARED : 0;
    return p->flags ? 'Y' : 'R';
  }
  if (f->type == 'C' && (p->flags & TX_PREPARED))
    p->flags = TX_DECIDED | TX_COMMITTED;
  if (f->type == 'A' && (p->flags & (TX_OPEN | TX_PREPARED)))
    p->flags = TX_DECIDED;
  if (!(p->flags & TX_DECIDED))
    return 'E';
  if (f->type == 'C' || f->type == 'A')
    return p->flags & TX_COMMITTED ? 'C' : 'A';
  if (f->type != 'F')
    return 'E';
  p->flags = 0;
  return 'K';
}

#ifdef ORACLE
static const char *phase(uint32_t flags) {
  if (flags & TX_DECIDED)
    return flags & TX_COMMITTED ? "committed" : "aborted";
  if (flags & TX_DOOMED)
    return "doomed";
  if (flags & TX_OPEN)
    return flags & TX_DIRTY ? "written" : "open";
  return flags ? "prepared" : "idle";
}
#endif

// Not inlined, so that the participant stays in memory, as it would with this in a library.
__attribute__((noinline)) static bool participant_poll(struct participant *p) {
  struct frame f = {0};
  TRUTH("%s", phase(p->flags));
  size_t size = receive(p->coordinator, &f, sizeof f);
  if (!size)
    return false;
  uint8_t answer[2] = {size < 2 || f.reserved ? 'E' : apply(p, &f, size - 2), p->node};
  transmit(p->coordinator, answer, sizeof answer);
  return true;
}

int main(void) {
  const int listener = open_listener();
  for (;;) {
    struct participant self = {.coordinator = next_client(listener), .node = 7, .log_path = "/dev/null"};
    while (participant_poll(&self))
      continue;
    close(self.coordinator);
  }
}
