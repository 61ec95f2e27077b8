// One enum in a heap struct of 48 KiB; binary. A staging ring, a trace of requests, a checksum and a nonce.
#include "suite.h"

// A request is a service and its parameters, in the manner of a car's diagnostic protocol.
enum service {
  SESSION = 0x10,
  RESET = 0x11,
  SEED = 0x27,
  KEY,
  ERASE = 0x31,
  DOWNLOAD = 0x34,
  BLOCK = 0x36,
  EXIT,
  PRESENT = 0x3e
};
enum refusal { ACCEPTED, UNSUPPORTED = 0x11, BAD_LENGTH = 0x13, OUT_OF_SEQUENCE = 0x24, BAD_KEY = 0x35 };
enum mode { APPLICATION, BOOTLOADER, SEED_SENT, UNLOCKED, ERASED, DOWNLOADING, PROGRAMMED };

struct unit {
  uint8_t staging[32 << 10];
  uint32_t staged, checksum;
  uint64_t seed;
  enum mode mode;
  uint32_t traced;
  struct trace {
    uint64_t at;
    uint8_t service, refusal, head[6];
  } trace[1024];
};

static enum refusal advance(struct unit *u, enum mode from, enum mode to) {
  if (u->mode != from)
    return OUT_OF_SEQUENCE;
  u->mode = to;
  return ACCEPTED;
}

static enum refusal run(struct unit *u, uint8_t service, const uint8_t *data, size_t size) {
  switch (service) {
  case PRESENT:
    return ACCEPTED;
  case RESET:
    u->mode = APPLICATION;
    return ACCEPTED;
  case SESSION:
    return advance(u, APPLICATION, BOOTLOADER);
  case SEED:
    if (u->mode == BOOTLOADER)
      u->seed = nonce();
    return advance(u, BOOTLOADER, SEED_SENT);
  case KEY:
    if (u->mode != SEED_SENT)
      return OUT_OF_SEQUENCE;
    // A bench unit takes the workshop's key, whatever the seed.
    u->mode = size == 4 && memcmp(data, "\xc0\xde\x19\x04", 4) == 0 ? UNLOCKED : BOOTLOADER;
    return u->mode == UNLOCKED ? ACCEPTED : BAD_KEY;
  case ERASE:
    return advance(u, u->mode == PROGRAMMED ? PROGRAMMED : UNLOCKED, ERASED);
  case DOWNLOAD:
    return size == 4 ? advance(u, ERASED, DOWNLOADING) : BAD_LENGTH;
  case BLOCK:
    if (u->mode != DOWNLOADING)
      return OUT_OF_SEQUENCE;
    for (size_t i = 0; i < size; i++) {
      u->staging[u->staged++ % sizeof u->staging] = data[i];
      u->checksum = u->checksum * 31 + data[i];
    }
    return ACCEPTED;
  case EXIT:
    return advance(u, DOWNLOADING, PROGRAMMED);
  default:
    return UNSUPPORTED;
  }
}

static void handle(struct unit *u, int fd, const uint8_t *request, size_t size) {
  struct trace *t = &u->trace[u->traced++ % COUNT(u->trace)];
  *t = (struct trace){.at = now_ns(), .service = request[0]};
  memcpy(t->head, request + 1, size - 1 < sizeof t->head ? size - 1 : sizeof t->head);
  if ((t->refusal = run(u, request[0], request + 1, size - 1)))
    return transmit(fd, (uint8_t[]){0x7f, t->service, t->refusal}, 3);
  uint8_t out[5] = {t->service + 0x40};
  memcpy(out + 1, t->service == SEED ? (void *)&u->seed : &u->checksum, 4);
  transmit(fd, out, t->service == SEED || t->service == EXIT ? 5 : 1);
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct unit *u = calloc(1, sizeof *u);
    require(u, "calloc");
    for (uint8_t request[256];;) {
      TRUTH("%s", NAME(u->mode, "application", "bootloader", "seed sent", "unlocked", "erased", "downloading",
                       "programmed"));
      size_t size = receive(fd, request, sizeof request);
      if (!size)
        break;
      handle(u, fd, request, size);
    }
    free(u);
    close(fd);
  }
}
