// Globals; binary. A handler pointer, with no noise.
#include "suite.h"

// The card reader of a vending machine. A command is a byte, and most have a subcommand.
enum { RESET = 0x10, SETUP, POLL, VEND, READER };
enum { REQUEST = 0, CANCEL, SUCCESS, FAILURE, COMPLETE };
enum {
  ACK = 0,
  CONFIG,
  BEGIN_SESSION = 3,
  APPROVED = 5,
  DENIED,
  END_SESSION,
  OUT_OF_SEQUENCE = 11,
  NAK = 0xff
};
enum { PRICE_LIMIT = 500 };

typedef uint8_t handler(const uint8_t *in, size_t size);
static handler inactive, disabled, enabled, in_session, vending;
static handler *on_command;

static uint8_t move(handler *next, uint8_t reply) {
  on_command = next;
  return reply;
}

static bool is_command(const uint8_t *in, size_t size, uint8_t command, uint8_t subcommand) {
  return size >= 2 && in[0] == command && in[1] == subcommand;
}

static uint8_t inactive(const uint8_t *in, size_t size) {
  if (is_command(in, size, SETUP, 0))
    return size >= 3 && in[2] >= 1 && in[2] <= 3 ? move(disabled, CONFIG) : NAK;
  return in[0] == POLL ? ACK : OUT_OF_SEQUENCE;
}

static uint8_t disabled(const uint8_t *in, size_t size) {
  if (is_command(in, size, READER, 1))
    return move(enabled, ACK);
  return in[0] == POLL || is_command(in, size, SETUP, 1) ? ACK : OUT_OF_SEQUENCE;
}

// A card is always at hand.
static uint8_t enabled(const uint8_t *in, size_t size) {
  if (is_command(in, size, READER, 0))
    return move(disabled, ACK);
  if (in[0] == POLL)
    return move(in_session, BEGIN_SESSION);
  return is_command(in, size, READER, 1) ? ACK : OUT_OF_SEQUENCE;
}

static uint8_t in_session(const uint8_t *in, size_t size) {
  if (is_command(in, size, VEND, REQUEST))
    return size >= 4 && (in[2] << 8 | in[3]) <= PRICE_LIMIT ? move(vending, APPROVED) : DENIED;
  if (is_command(in, size, VEND, COMPLETE))
    return move(enabled, END_SESSION);
  return in[0] == POLL ? ACK : OUT_OF_SEQUENCE;
}

static uint8_t vending(const uint8_t *in, size_t size) {
  if (is_command(in, size, VEND, SUCCESS) || is_command(in, size, VEND, FAILURE))
    return move(in_session, ACK);
  if (is_command(in, size, VEND, CANCEL))
    return move(in_session, DENIED);
  return in[0] == POLL ? ACK : OUT_OF_SEQUENCE;
}

static bool exchange(int fd) {
  uint8_t in[36];
  size_t size = receive(fd, in, sizeof in);
  if (!size)
    return false;
  uint8_t reply = in[0] == RESET ? move(inactive, ACK) : on_command(in, size);
  transmit(fd, &reply, 1);
  return true;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    on_command = inactive;
    do
      TRUTH("%s", on_command == inactive     ? "inactive"
                  : on_command == disabled   ? "disabled"
                  : on_command == enabled    ? "enabled"
                  : on_command == in_session ? "in a session"
                                             : "vending");
    while (exchange(fd));
    close(fd);
  }
}
