// Thread-locals; binary. Stored data that is all of a state, counters, a clock and a scratch buffer.
#include "suite.h"

// A packet is a type, the size of its body, and the body. Its answer has the next type.
enum type {
  CONNECT = 0x10,
  PUBLISH = 0x30,
  RELEASE = 0x60,
  SUBSCRIBE = 0x80,
  UNSUBSCRIBE = 0xa0,
  PING = 0xc0,
  DISCONNECT = 0xe0,
  REFUSAL = 0xf0,
};
enum refusal { ACCEPTED, MALFORMED, NOT_CONNECTED, OUT_OF_ORDER, UNKNOWN_TYPE };
enum { ANSWER = 0x10, VERSION = 4 };

static __thread bool connected;
// What is published if the client goes without a word, and what it subscribes to. Either may be empty.
static __thread char will[32], filter[32];
// That of the message that awaits its release. No message has the ID 0.
static __thread uint16_t pending_id;

static __thread uint32_t packets, matches;
static __thread uint64_t bytes, heard_at;
static __thread uint8_t last_type;
static __thread char scratch[256];

// Returns a string that holds until the next call.
static const char *decode(const uint8_t *text, size_t size) {
  memcpy(scratch, text, size);
  scratch[size] = '\0';
  return scratch;
}

static uint16_t id_at(const uint8_t *body) { return body[0] << 8 | body[1]; }

static enum refusal on_connect(const uint8_t *body, size_t size) {
  if (connected)
    return OUT_OF_ORDER;
  if (size < 1 || body[0] != VERSION)
    return MALFORMED;
  copy_text(will, sizeof will, decode(body + 1, size - 1));
  connected = true;
  return ACCEPTED;
}

static enum refusal on_publish(const uint8_t *body, size_t size) {
  if (size < 3 || !id_at(body))
    return MALFORMED;
  if (pending_id)
    return OUT_OF_ORDER;
  pending_id = id_at(body);
  const char *topic = decode(body + 2, size - 2);
  if (*filter && strncmp(topic, filter, strlen(filter)) == 0)
    matches++;
  return ACCEPTED;
}

static enum refusal handle(uint8_t type, const uint8_t *body, size_t size) {
  if (type == CONNECT)
    return on_connect(body, size);
  if (type == PING)
    return ACCEPTED;
  if (!connected)
    return NOT_CONNECTED;
  switch (type) {
  case PUBLISH:
    return on_publish(body, size);
  case RELEASE:
    if (size != 2)
      return MALFORMED;
    if (!pending_id || id_at(body) != pending_id)
      return OUT_OF_ORDER;
    pending_id = 0;
    return ACCEPTED;
  case SUBSCRIBE:
    if (!*decode(body, size))
      return MALFORMED;
    copy_text(filter, sizeof filter, scratch);
    return ACCEPTED;
  case UNSUBSCRIBE:
    if (!*filter)
      return OUT_OF_ORDER;
    memset(filter, 0, sizeof filter);
    return ACCEPTED;
  default:
    return UNKNOWN_TYPE;
  }
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (uint8_t packet[2 + UINT8_MAX];;) {
    TRUTH("%s%s%s%s", connected ? "connected" : "new", *will ? ", will" : "", *filter ? ", subscribed" : "",
          pending_id ? ", publishing" : "");
    size_t size = receive(fd, packet, sizeof packet);
    if (!size)
      break;
    packets++;
    bytes += size;
    heard_at = now_ns();
    last_type = packet[0];
    if (last_type == DISCONNECT)
      break;
    bool whole = size >= 2 && packet[1] <= size - 2;
    enum refusal refusal = whole ? handle(packet[0], packet + 2, packet[1]) : MALFORMED;
    uint8_t answer[] = {refusal ? REFUSAL : packet[0] + ANSWER, 2, refusal, matches};
    transmit(fd, answer, sizeof answer);
  }
  fprintf(stderr, "%u packets of %ju bytes, the last at %ju; will: %s\n", packets, (uintmax_t)bytes,
          (uintmax_t)heard_at, last_type != DISCONNECT && *will ? "published" : "none");
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, (void *)(intptr_t)next_client(listener)), "pthread_create");
    pthread_detach(thread);
  }
}
