// One enum in a heap struct of 32 KiB; binary. A ring of past requests, counters, a nonce and a clock.
#include "suite.h"

// A PDU is an opcode, a byte of argument, and data.
enum { NOP = 0, COMMAND = 1, ABORT = 2, LOGIN = 3, TEXT = 4, DATA_OUT = 5, LOGOUT = 6 };
enum { NOP_IN = 0x20, RESPONSE, ABORTED, LOGIN_OK, TEXT_OK, DATA_IN, LOGGED_OUT, R2T = 0x31, REJECT = 0x3f };
enum { READ = 0x28, WRITE = 0x2a, FINAL = 0x80 };
enum stage { SECURITY, NEGOTIATION, DISCOVERY, FULL_FEATURE, AWAITING_DATA };

struct connection {
  int fd, backing_fd;
  uint64_t session_id, last_pdu;
  uint8_t ring[64][512];
  uint32_t received, stat_sn;
  enum stage stage;
  uint64_t bytes_written;
};

static uint8_t handle(struct connection *c, uint8_t opcode, uint8_t argument, const uint8_t *data,
                      size_t size) {
  if (opcode == LOGIN && c->stage == SECURITY && size == 6 && !memcmp(data, "quince", 6)) {
    c->stage = NEGOTIATION;
    return LOGIN_OK;
  }
  if (opcode == LOGIN && c->stage == NEGOTIATION) {
    if (argument & FINAL)
      c->stage = argument & 1 ? DISCOVERY : FULL_FEATURE;
    return LOGIN_OK;
  }
  if (c->stage < DISCOVERY)
    return REJECT;
  if (opcode == NOP)
    return NOP_IN;
  if (opcode == LOGOUT) {
    c->stage = SECURITY;
    return LOGGED_OUT;
  }
  if (c->stage == DISCOVERY)
    return opcode == TEXT ? TEXT_OK : REJECT;
  if (c->stage == FULL_FEATURE && opcode == COMMAND) {
    if (argument != WRITE)
      return argument == READ ? DATA_IN : RESPONSE;
    c->stage = AWAITING_DATA;
    return R2T;
  }
  if (c->stage != AWAITING_DATA || (opcode != DATA_OUT && opcode != ABORT))
    return REJECT;
  if (opcode == DATA_OUT) {
    require(write(c->backing_fd, data, size) == (ssize_t)size, "writing a block");
    c->bytes_written += size;
    if (!(argument & FINAL))
      return R2T;
  }
  c->stage = FULL_FEATURE;
  return opcode == ABORT ? ABORTED : RESPONSE;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct connection *c = calloc(1, sizeof *c);
    require(c && (c->backing_fd = open("/dev/null", O_WRONLY)) >= 0, "opening the disk");
    c->fd = fd;
    c->session_id = nonce();
    for (;;) {
      TRUTH("%s", NAME(c->stage, "security", "negotiation", "discovery", "full feature", "awaiting data"));
      uint8_t *pdu = c->ring[c->received++ % COUNT(c->ring)];
      size_t size = receive(fd, pdu, sizeof *c->ring);
      if (!size)
        break;
      c->last_pdu = now_ns();
      uint8_t opcode = size < 2 ? REJECT : handle(c, pdu[0], pdu[1], pdu + 2, size - 2);
      transmit(c->fd, (uint8_t[]){opcode, c->stat_sn++}, 2);
    }
    close(c->backing_fd);
    close(fd);
    free(c);
  }
}
