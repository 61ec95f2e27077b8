// An enum and a bool, allocated after the first exchange; binary. A nonce, counters and a scratch buffer.
#include "suite.h"

// A packet is an opcode, a length of one byte, and a body.
enum { CONNECT = 0x80, DISCONNECT, PUT = 0x02, GET = 0x03, FINAL = 0x80, SETPATH = 0x85, ABORT = 0xff };
enum { CONTINUE = 0x90, OK = 0xa0, BAD_REQUEST = 0xc0, FORBIDDEN = 0xc3, NOT_FOUND, UNAVAILABLE = 0xd3 };
enum operation { IDLE, PUTTING, GETTING };

struct session {
  uint32_t connection_id;
  int file;
  enum operation operation;
  // Only the inbox may be written to.
  bool in_inbox;
  uint64_t packets, bytes_stored;
  uint8_t staging[256];
};

static uint8_t operate(struct session *s, uint8_t opcode, const uint8_t *body, size_t size) {
  s->packets++;
  if (opcode == ABORT) {
    s->operation = IDLE;
    return OK;
  }
  if (opcode == SETPATH && s->operation == IDLE) {
    if (size && (size != 5 || memcmp(body, "inbox", 5)))
      return NOT_FOUND;
    s->in_inbox = size;
    return OK;
  }
  if ((opcode & ~FINAL) == PUT && s->operation != GETTING) {
    if (!s->in_inbox)
      return FORBIDDEN;
    memcpy(s->staging, body, size);
    require(write(s->file, s->staging, size) == (ssize_t)size, "storing");
    s->bytes_stored += size;
    s->operation = opcode & FINAL ? IDLE : PUTTING;
  } else if ((opcode & ~FINAL) == GET && s->operation != PUTTING) {
    s->operation = opcode & FINAL ? IDLE : GETTING;
  } else {
    return BAD_REQUEST;
  }
  return s->operation == IDLE ? OK : CONTINUE;
}

static void serve(int fd) {
  struct session *s = NULL;
  for (uint8_t packet[257];;) {
    TRUTH("%s%s", s ? NAME(s->operation, "idle", "putting", "getting") : "new",
          s && s->in_inbox ? ", inbox" : "");
    size_t size = receive(fd, packet, sizeof packet);
    if (!size || packet[0] == DISCONNECT)
      break;
    uint8_t code = UNAVAILABLE;
    if (size < 2 || packet[1] > size - 2) {
      code = BAD_REQUEST;
    } else if (s) {
      code = operate(s, packet[0], packet + 2, packet[1]);
    } else if (packet[0] == CONNECT && packet[1] && packet[2] == 0x10) {
      s = calloc(1, sizeof *s);
      require(s && (s->file = open("/dev/null", O_WRONLY)) >= 0, "opening the store");
      s->connection_id = nonce();
      code = OK;
    }
    transmit(fd, (uint8_t[]){code, 0}, 2);
  }
  if (s)
    close(s->file);
  free(s);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
