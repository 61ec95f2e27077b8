// A block device; binary. A stack struct: an export pointer and two flags, with counters and the request.
#include "suite.h"

// The wire format is cut down to a type byte and a body, without magic numbers.
enum { OPT_ABORT = 2, OPT_LIST = 3, OPT_GO = 7, OPT_STRUCTURED_REPLY = 8 };
enum { CMD_READ, CMD_WRITE, CMD_DISC, CMD_FLUSH };
enum { REP_ACK = 1, REP_SERVER, REP_ERR_UNSUP = 0x81, REP_ERR_INVALID = 0x83, REP_ERR_UNKNOWN = 0x86 };
enum { SIMPLE = 0x67, STRUCTURED = 0x66, NBD_EPERM = 1, NBD_EINVAL = 22, FIXED_NEWSTYLE = 1, HANG_UP = -1 };

static const struct export {
  const char *name;
  bool read_only;
}
exports[] = {{"null", false}, {"rescue", true}};

typedef struct {
  int sock;
  bool negotiated, structured;
  const struct export *export;
  uint64_t requests, bytes_read, bytes_written;
  size_t length;
  uint8_t request[80];
} client_t;

static int option_reply(client_t *c, uint8_t type) {
  transmit(c->sock, (uint8_t[]){type, c->request[0]}, 2);
  return 0;
}

static int handle_option(client_t *c) {
  switch (c->request[0]) {
  case OPT_ABORT:
    option_reply(c, REP_ACK);
    return HANG_UP;
  case OPT_LIST:
    say(c->sock, "%c%s %s", REP_SERVER, exports[0].name, exports[1].name);
    return 0;
  case OPT_STRUCTURED_REPLY:
    if (c->structured || c->length != 1)
      return option_reply(c, REP_ERR_INVALID);
    c->structured = true;
    return option_reply(c, REP_ACK);
  case OPT_GO:
    for (const struct export *e = exports; e < exports + COUNT(exports); e++)
      if (c->length - 1 == strlen(e->name) && !memcmp(c->request + 1, e->name, c->length - 1))
        c->export = e;
    return option_reply(c, c->export ? REP_ACK : REP_ERR_UNKNOWN);
  }
  return option_reply(c, REP_ERR_UNSUP);
}

// A command is a type, a handle, and then a length to read or the data to write. Every export reads as zeros.
static int handle_command(client_t *c) {
  uint8_t type = c->request[0], reply[3 + 32] = {SIMPLE, 0, c->length > 1 ? c->request[1] : 0};
  size_t payload = 0;
  if (type == CMD_DISC)
    return HANG_UP;
  if (type == CMD_READ && c->structured)
    reply[0] = STRUCTURED;
  if (type == CMD_READ && c->length == 3 && c->request[2] <= sizeof reply - 3)
    c->bytes_read += payload = c->request[2];
  else if (type == CMD_WRITE && c->export->read_only)
    reply[1] = NBD_EPERM;
  else if (type == CMD_WRITE && c->length > 2)
    c->bytes_written += c->length - 2;
  else if (type != CMD_FLUSH)
    reply[1] = NBD_EINVAL;
  transmit(c->sock, reply, 3 + payload);
  return 0;
}

static int handle_flags(client_t *c) {
  c->negotiated = c->length == 4 && c->request[3] & FIXED_NEWSTYLE;
  return option_reply(c, c->negotiated ? REP_ACK : REP_ERR_INVALID);
}

int main(void) {
  int listener = open_listener();
  while (true) {
    client_t c = {.sock = next_client(listener)};
    do {
      TRUTH("%s%s",
            !c.negotiated ? "flags"
            : !c.export   ? "options"
                          : c.export->name,
            c.structured ? "+structured" : "");
      if (!(c.length = receive(c.sock, c.request, sizeof c.request)))
        break;
      c.requests++;
    } while ((c.export ? handle_command : c.negotiated ? handle_option : handle_flags)(&c) != HANG_UP);
    close(c.sock);
  }
}
