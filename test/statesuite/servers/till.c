// Globals; binary. A plain int, with a nonce, counters, clocks, a receipt and the last request.
#include "suite.h"

#define CLOSED 0
#define IDLE 10
#define WAIT_CARD 20
#define WAIT_PIN 30
#define APPROVED 40
#define PIN_BLOCKED 90

enum { LOGON = 1, SALE, CARD, PIN, CAPTURE, CANCEL, LOGOFF, STATUS };
enum { ACK = 0x06, NAK = 0x15, CONTACTLESS = 1 };

static int state;
static int journal;
static uint32_t trace_number, sales, refusals;
static uint64_t challenge, shift_began_at, sale_began_at;
static uint8_t frame[64];
static char receipt[96];

static void approve(void) {
  snprintf(receipt, sizeof receipt, "trace %06u, code %06u, %ju ns\n", trace_number,
           (unsigned)(challenge % 1000000), (uintmax_t)(now_ns() - sale_began_at));
  state = APPROVED;
}

static bool execute(const uint8_t *body, size_t size) {
  switch (frame[0]) {
  case LOGON:
    if (state != CLOSED || size != 2 || memcmp(body, "07", 2) != 0)
      return false;
    shift_began_at = now_ns();
    state = IDLE;
    return true;
  case SALE:
    if (state != IDLE || size < 2)
      return false;
    sale_began_at = now_ns();
    dprintf(journal, "sale %u of %d\n", ++trace_number, body[0] << 8 | body[1]);
    state = WAIT_CARD;
    return true;
  case CARD:
    if (state != WAIT_CARD || size < 5)
      return false;
    challenge = nonce();
    if (body[0] == CONTACTLESS)
      approve();
    else
      state = WAIT_PIN;
    return true;
  case PIN:
    if (state != WAIT_PIN || size != 4)
      return false;
    if (memcmp(body, "2468", 4) == 0)
      approve();
    else
      state = PIN_BLOCKED;
    return state == APPROVED;
  case CAPTURE:
    if (state != APPROVED)
      return false;
    dprintf(journal, "%s", receipt);
    sales++;
    state = IDLE;
    return true;
  case CANCEL:
    if (state <= IDLE || state == PIN_BLOCKED)
      return false;
    state = IDLE;
    return true;
  case LOGOFF:
    if (state != IDLE && state != PIN_BLOCKED)
      return false;
    dprintf(journal, "since %ju: %u sales, %u refusals\n", (uintmax_t)shift_began_at, sales, refusals);
    state = CLOSED;
    return true;
  default:
    return frame[0] == STATUS;
  }
}

int main(void) {
  require((journal = open("/dev/null", O_WRONLY)) >= 0, "opening the journal");
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    for (state = CLOSED;;) {
      TRUTH("%s",
            state == PIN_BLOCKED ? "blocked" : NAME(state / 10, "closed", "idle", "card", "pin", "approved"));
      size_t size = receive(fd, frame, sizeof frame);
      if (!size)
        break;
      bool done = execute(frame + 1, size - 1);
      refusals += !done;
      transmit(fd, (uint8_t[]){done ? ACK : NAK, frame[0]}, 2);
    }
    close(fd);
  }
}
