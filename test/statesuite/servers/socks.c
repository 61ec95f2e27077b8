// Stack; binary. A handler pointer, with a descriptor, byte counts, clocks and the last request.
#include "suite.h"

enum { VERSION = 5, NO_AUTH = 0, PASSWORD = 2, NO_METHOD = 0xff, CONNECT = 1, ASSOCIATE = 3, IPV4 = 1 };
enum { GRANTED = 0, FAILED = 1, BAD_COMMAND = 7, BAD_ADDRESS = 8, HEADER_SIZE = 10 };

struct connection {
  // The far end is always /dev/null.
  int client, upstream;
  void (*on_read)(struct connection *);
  uint64_t opened_at, read_at, forwarded;
  unsigned dropped;
  size_t size;
  uint8_t in[600];
};

static void answer(struct connection *c, uint8_t version, uint8_t status) {
  transmit(c->client, (uint8_t[]){version, status}, 2);
}

static void forward(struct connection *c, size_t skip) {
  require(write(c->upstream, c->in + skip, c->size - skip) >= 0, "forwarding");
  c->forwarded += c->size - skip;
}

static void read_stream(struct connection *c) { forward(c, 0); }

static void read_datagram(struct connection *c) {
  if (c->size < HEADER_SIZE || c->in[2] != 0 || c->in[3] != IPV4)
    c->dropped++;
  else
    forward(c, HEADER_SIZE);
}

static void read_request(struct connection *c) {
  uint8_t out[HEADER_SIZE] = {VERSION, GRANTED, 0, IPV4};
  if (c->size < HEADER_SIZE || c->in[0] != VERSION) {
    out[1] = FAILED;
  } else if (c->in[3] != IPV4) {
    out[1] = BAD_ADDRESS;
  } else if (c->in[1] != CONNECT && c->in[1] != ASSOCIATE) {
    out[1] = BAD_COMMAND;
  } else {
    require((c->upstream = open("/dev/null", O_WRONLY)) >= 0, "opening the far end");
    c->on_read = c->in[1] == CONNECT ? read_stream : read_datagram;
  }
  transmit(c->client, out, sizeof out);
}

static void read_login(struct connection *c) {
  static const char account[] = "\001\003eli\004fern";
  bool valid = c->size == strlen(account) && memcmp(c->in, account, c->size) == 0;
  if (valid)
    c->on_read = read_request;
  answer(c, 1, valid ? GRANTED : FAILED);
}

static void read_methods(struct connection *c) {
  uint8_t method = NO_METHOD;
  if (c->size >= 2 && c->in[0] == VERSION && c->in[1] <= c->size - 2) {
    if (memchr(c->in + 2, PASSWORD, c->in[1])) {
      method = PASSWORD;
      c->on_read = read_login;
    } else if (memchr(c->in + 2, NO_AUTH, c->in[1])) {
      method = NO_AUTH;
      c->on_read = read_request;
    }
  }
  answer(c, VERSION, method);
}

static void serve(int fd) {
  struct connection c = {.client = fd, .upstream = -1, .on_read = read_methods, .opened_at = now_ns()};
  for (;;) {
    TRUTH("%s", c.on_read == read_methods   ? "new"
                : c.on_read == read_login   ? "awaiting a login"
                : c.on_read == read_request ? "awaiting a request"
                : c.on_read == read_stream  ? "stream"
                                            : "datagrams");
    if (!(c.size = receive(fd, c.in, sizeof c.in)))
      break;
    c.read_at = now_ns();
    c.on_read(&c);
  }
  if (c.upstream >= 0)
    close(c.upstream);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
