// Globals; binary. Two plain ints, with a random seed, a session timer, counters and the last reply.
#include "suite.h"

// A car's control unit that speaks UDS. A request is a service and its parameters.
enum { SESSION = 0x10, RESET, READ = 0x22, SECURITY = 0x27, WRITE = 0x2e, ROUTINE = 0x31, PRESENT = 0x3e };
enum {
  UNSUPPORTED = 0x11,
  BAD_LENGTH = 0x13,
  SEQUENCE = 0x24,
  DENIED = 0x33,
  BAD_KEY = 0x35,
  NOT_HERE = 0x7f
};
enum { DEFAULT = 1, PROGRAMMING, EXTENDED };
enum { LOCKED, SEED_SENT, UNLOCKED };

static int session, security;
static struct {
  uint64_t seed, timer;
  uint32_t requests, refusals;
  uint8_t reply[10];
} bus;

// Returns 0, or the reason for refusing.
static uint8_t serve(uint8_t service, const uint8_t *data, size_t size) {
  switch (service) {
  case SESSION:
  case RESET:
    if (data[0] < DEFAULT || data[0] > EXTENDED)
      return UNSUPPORTED;
    session = service == RESET ? DEFAULT : data[0];
    security = LOCKED;
    return 0;
  case SECURITY:
    if (session == DEFAULT)
      return NOT_HERE;
    if (data[0] == 1 && security != UNLOCKED) {
      bus.seed = nonce();
      security = SEED_SENT;
      return 0;
    }
    if (data[0] != 2 || security != SEED_SENT)
      return SEQUENCE;
    // A development unit takes a fixed key.
    security = size == 3 && data[1] == 0xc0 && data[2] == 0xde ? UNLOCKED : LOCKED;
    return security == UNLOCKED ? 0 : BAD_KEY;
  case WRITE:
  case ROUTINE:
    if (session != (service == WRITE ? EXTENDED : PROGRAMMING))
      return NOT_HERE;
    return security == UNLOCKED ? 0 : DENIED;
  }
  return service == READ || service == PRESENT ? 0 : UNSUPPORTED;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    session = DEFAULT;
    security = LOCKED;
    for (uint8_t request[64];;) {
      TRUTH("%s, %s", NAME(session - 1, "default", "programming", "extended"),
            NAME(security, "locked", "seed sent", "unlocked"));
      size_t size = receive(fd, request, sizeof request);
      if (!size)
        break;
      bus.requests++;
      bus.timer = now_ns();
      uint8_t refusal = size < 2 ? BAD_LENGTH : serve(request[0], request + 1, size - 1);
      size_t length = 2;
      bus.refusals += refusal != 0;
      bus.reply[0] = refusal ? 0x7f : request[0] + 0x40;
      bus.reply[1] = refusal ? refusal : request[1];
      if (!refusal && request[0] == SECURITY && request[1] == 1) {
        memcpy(bus.reply + length, &bus.seed, sizeof bus.seed);
        length += sizeof bus.seed;
      }
      transmit(fd, bus.reply, length);
    }
    close(fd);
  }
}
