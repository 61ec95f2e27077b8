// A bool and a key pointer, allocated after the first exchange; binary. Nonces, counters and the last reply.
#include "suite.h"

// A smart card. A command is a class, an instruction, two parameters and data.
enum { VERIFY = 0x20, SET_KEY = 0x22, SIGN = 0x2a, CLOSE = 0x70, CHALLENGE = 0x84, SELECT = 0xa4 };
enum {
  DONE = 0x9000,
  WRONG_PIN = 0x6300,
  SHORT = 0x6700,
  DENIED = 0x6982,
  NOT_FOUND = 0x6a82,
  UNKNOWN = 0x6d00
};

struct key {
  uint8_t reference;
  uint64_t secret;
};

struct applet {
  uint64_t challenge, signature;
  const struct key *key;
  bool verified;
  unsigned signatures;
};

struct reader {
  int fd;
  unsigned commands;
  struct applet *applet;
  uint8_t command[261], response[10];
};

static const struct key signing_key = {0x81, 0x9e3779b97f4a7c15};

static void deselect(struct reader *r) {
  free(r->applet);
  r->applet = NULL;
}

static uint16_t process(struct reader *r, const uint8_t *data, size_t size) {
  struct applet *a = r->applet;
  if (r->command[1] == SELECT) {
    if (size != 4 || memcmp(data, "\xd2\x76\x00\x01", 4) != 0)
      return NOT_FOUND;
    deselect(r);
    require((r->applet = calloc(1, sizeof *r->applet)), "calloc");
    r->applet->challenge = nonce();
    return DONE;
  }
  if (!a)
    return UNKNOWN;
  switch (r->command[1]) {
  case CLOSE:
    deselect(r);
    return DONE;
  case CHALLENGE:
    a->challenge = nonce();
    memcpy(r->response + 2, &a->challenge, 8);
    return DONE;
  case VERIFY:
    a->verified = size == 4 && memcmp(data, "2580", 4) == 0;
    return a->verified ? DONE : WRONG_PIN;
  case SET_KEY:
    a->key = r->command[3] == signing_key.reference ? &signing_key : NULL;
    return a->key ? DONE : NOT_FOUND;
  case SIGN:
    if (!a->verified || !a->key)
      return DENIED;
    a->signature = a->challenge;
    for (size_t i = 0; i < size; i++)
      a->signature = (a->signature ^ data[i]) * a->key->secret;
    memcpy(r->response + 2, &a->signature, 8);
    a->signatures++;
    return DONE;
  }
  return UNKNOWN;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct reader *r = calloc(1, sizeof *r);
    require(r, "calloc");
    r->fd = fd;
    for (;;) {
      TRUTH("%s%s",
            !r->applet            ? "new"
            : r->applet->verified ? "verified"
                                  : "selected",
            r->applet && r->applet->key ? ", key" : "");
      size_t size = receive(r->fd, r->command, sizeof r->command);
      if (!size)
        break;
      r->commands++;
      memset(r->response, 0, sizeof r->response);
      uint16_t status = size < 4 ? SHORT : process(r, r->command + 4, size - 4);
      r->response[0] = status >> 8;
      r->response[1] = status & 0xff;
      transmit(r->fd, r->response, sizeof r->response);
    }
    deselect(r);
    close(fd);
    free(r);
  }
}
