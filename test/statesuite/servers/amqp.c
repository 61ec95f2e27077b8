// An AMQP broker; binary. A handshake step on the heap, and a channel and a delivery that exist or do not.
#include "suite.h"

// A frame is a type, a channel of two bytes, a payload and 0xce. A reply starts with its method, or an error.
#define METHOD(class, id) ((class) << 8 | (id))
enum { FRAME_METHOD = 1, FRAME_HEADER, FRAME_BODY, FRAME_HEARTBEAT = 8, FRAME_END = 0xce };
enum { START = 10, OK, TUNE = 30, OPEN_OK = 41, E_FRAME = 0xf0, E_ACCESS, E_CHANNEL, E_UNEXPECTED };

struct amqp_delivery {
  uint64_t tag, published;
  bool has_header;
};

struct amqp_channel {
  char queue[32];
  struct amqp_delivery *incoming;
};

struct amqp_connection {
  uint64_t last_seen, octets;
  enum { AWAIT_PROTOCOL, AWAIT_START_OK, AWAIT_TUNE_OK, AWAIT_OPEN, RUNNING } step;
  struct amqp_channel *channel;
  uint8_t frame[256];
};

static int amqp_channel_frame(struct amqp_connection *conn, int type, int method, const char *args) {
  struct amqp_channel *ch = conn->channel;
  if (!ch) {
    if (method != METHOD(20, 10))
      return E_CHANNEL;
    require((conn->channel = calloc(1, sizeof *ch)), "calloc");
  } else if (ch->incoming) {
    if (type != (ch->incoming->has_header ? FRAME_BODY : FRAME_HEADER))
      return E_UNEXPECTED;
    ch->incoming->has_header = true;
    if (type == FRAME_BODY) {
      free(ch->incoming);
      ch->incoming = NULL;
    }
  } else if (method == METHOD(50, 10) && *args) {
    copy_text(ch->queue, sizeof ch->queue, args);
  } else if (method == METHOD(60, 40) && *ch->queue) {
    require((ch->incoming = malloc(sizeof *ch->incoming)), "malloc");
    *ch->incoming = (struct amqp_delivery){nonce(), conn->last_seen, false};
  } else if (method == METHOD(20, 40)) {
    free(ch);
    conn->channel = NULL;
  } else {
    return E_UNEXPECTED;
  }
  return OK;
}

static int amqp_frame(struct amqp_connection *conn, size_t size) {
  static const int expected[] = {0, METHOD(10, 11), METHOD(10, 31), METHOD(10, 40)};
  uint8_t *f = conn->frame;
  if (conn->step == AWAIT_PROTOCOL) {
    if (size != 8 || memcmp(f, "AMQP\0\0\x09\x01", 8))
      return E_FRAME;
    conn->step++;
    return START;
  }
  if (size < 4 || f[size - 1] != FRAME_END || (f[0] == FRAME_METHOD && size < 6))
    return E_FRAME;
  if (f[0] == FRAME_HEARTBEAT)
    return FRAME_HEARTBEAT;
  f[size - 1] = '\0';
  int method = f[0] == FRAME_METHOD ? METHOD(f[3], f[4]) : 0, channel = f[1] << 8 | f[2];
  if (channel != (conn->step == RUNNING))
    return E_CHANNEL;
  if (conn->step == RUNNING)
    return amqp_channel_frame(conn, f[0], method, (char *)f + 5);
  if (method != expected[conn->step])
    return E_UNEXPECTED;
  if (conn->step == AWAIT_START_OK && strcmp((char *)f + 5, "guest:guest"))
    return E_ACCESS;
  return ++conn->step == AWAIT_TUNE_OK ? TUNE : conn->step == AWAIT_OPEN ? OK : OPEN_OK;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct amqp_connection *conn = calloc(1, sizeof *conn);
    require(conn, "calloc");
    for (;;) {
      TRUTH("%s", !conn->channel ? NAME(conn->step, "new", "started", "tuning", "tuned", "open")
                  : conn->channel->incoming
                      ? NAME(conn->channel->incoming->has_header, "header due", "body due")
                      : NAME(!*conn->channel->queue, "queue declared", "channel open"));
      size_t size = receive(fd, conn->frame, sizeof conn->frame);
      if (!size)
        break;
      conn->last_seen = now_ns();
      conn->octets += size;
      transmit(fd, (uint8_t[]){amqp_frame(conn, size), FRAME_END}, 2);
    }
    if (conn->channel)
      free(conn->channel->incoming);
    free(conn->channel);
    free(conn);
    close(fd);
  }
}
