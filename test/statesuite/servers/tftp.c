// An enum, allocated after the first exchange; binary. A descriptor, clocks, counters and the last reply.
#include "suite.h"

// A packet is an opcode and a body. TCP keeps the order, so blocks have no numbers. A short block is the
// last.
enum opcode { READ = 1, WRITE, DATA, ACK, ERROR, OPTIONS };
enum { BLOCK = 16, NOT_FOUND = 1, ILLEGAL = 4 };

struct transfer {
  int file;
  enum { OFFERED, SENT, RECEIVING, DALLYING } step;
  uint64_t started_at, deadline, bytes;
  // Kept for a retransmission.
  size_t reply_size;
  uint8_t reply[1 + BLOCK];
};

static struct transfer *current;
static unsigned long completed, errors;

static void fail(int fd, uint8_t code) {
  errors++;
  transmit(fd, (uint8_t[]){ERROR, code}, 2);
}

static void send_packet(int fd, enum opcode opcode, const char *body) {
  current->reply[0] = opcode;
  memcpy(current->reply + 1, body, strlen(body));
  current->reply_size = 1 + strlen(body);
  current->deadline = now_ns() + UINT64_C(5000000000);
  transmit(fd, current->reply, current->reply_size);
}

static void end_transfer(void) {
  if (current)
    close(current->file);
  free(current);
  current = NULL;
}

static void begin(int fd, enum opcode opcode, const char *name) {
  if (opcode == READ ? strcmp(name, "boot.cfg") != 0 : !*name)
    return fail(fd, NOT_FOUND);
  require((current = calloc(1, sizeof *current)), "calloc");
  require((current->file = open("/dev/null", O_RDWR)) >= 0, "opening the file");
  current->started_at = now_ns();
  current->step = opcode == READ ? OFFERED : RECEIVING;
  send_packet(fd, opcode == READ ? OPTIONS : ACK, opcode == READ ? "tsize 9" : "");
}

static void handle(int fd, uint8_t opcode, const char *body, size_t size) {
  if (opcode == ERROR)
    return end_transfer();
  if (!current)
    return opcode == READ || opcode == WRITE ? begin(fd, opcode, body) : fail(fd, ILLEGAL);
  if (opcode == ACK && current->step == OFFERED) {
    current->step = SENT;
    send_packet(fd, DATA, "root=nfs\n");
  } else if (opcode == ACK && (current->step == SENT || current->step == DALLYING)) {
    completed++;
    end_transfer();
  } else if (opcode == DATA && current->step == RECEIVING && size <= BLOCK) {
    require(write(current->file, body, size) >= 0, "writing");
    current->bytes += size;
    if (size < BLOCK)
      current->step = DALLYING;
    send_packet(fd, ACK, "");
  } else if (opcode == DATA && current->step == DALLYING) {
    transmit(fd, current->reply, current->reply_size);
  } else {
    fail(fd, ILLEGAL);
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    for (char packet[128];;) {
      TRUTH("%s", current ? NAME(current->step, "offered", "sent", "receiving", "dallying") : "idle");
      size_t size = receive(fd, packet, sizeof packet - 1);
      if (!size)
        break;
      packet[size] = '\0';
      handle(fd, packet[0], packet + 1, size - 1);
    }
    end_transfer();
    close(fd);
  }
}
