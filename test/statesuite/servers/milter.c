// Thread-locals; binary. A plain int, with a queue id, a digest, counters, a clock and the last request.
#include "suite.h"

// A packet is a length of two bytes, a command, and its data.
#define STEP_NEW 0
#define STEP_NEGOTIATED 1
#define STEP_CONNECTED 2
#define STEP_SENDER 3
#define STEP_RECIPIENTS 4
#define STEP_HEADERS 5
#define STEP_BODY 6

static __thread int step;
static __thread uint64_t queue_id, last_packet_at;
static __thread uint32_t digest;
static __thread unsigned packets, accepted, body_bytes;
static __thread uint8_t packet[512];

static char advance(int first, int last, int next) {
  if (step < first || step > last)
    return 't';
  step = next;
  return 'c';
}

static char filter(uint8_t command, const uint8_t *data, size_t size) {
  switch (command) {
  case 'O':
    return size && data[0] == 6 ? advance(STEP_NEW, STEP_NEW, STEP_NEGOTIATED) : 'r';
  case 'C':
    return advance(STEP_NEGOTIATED, STEP_NEGOTIATED, STEP_CONNECTED);
  case 'M':
    if (step == STEP_CONNECTED)
      queue_id = nonce();
    return advance(STEP_CONNECTED, STEP_CONNECTED, STEP_SENDER);
  case 'R':
    return memchr(data, '@', size) ? advance(STEP_SENDER, STEP_RECIPIENTS, STEP_RECIPIENTS) : 'r';
  case 'L':
    return advance(STEP_RECIPIENTS, STEP_HEADERS, STEP_HEADERS);
  case 'B':
    if (step < STEP_HEADERS)
      return 't';
    for (size_t i = 0; i < size; i++)
      digest = digest * 33 + data[i];
    body_bytes += size;
    step = STEP_BODY;
    return 'c';
  case 'E':
    if (step != STEP_BODY)
      return 't';
    accepted++;
    step = STEP_CONNECTED;
    return 'a';
  case 'A':
    return advance(STEP_CONNECTED, STEP_BODY, STEP_CONNECTED);
  case 'K':
    return advance(STEP_CONNECTED, STEP_BODY, STEP_NEGOTIATED);
  case 'D':
    return 'c';
  }
  return 't';
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (;;) {
    TRUTH("%s", NAME(step, "new", "negotiated", "connected", "sender", "recipients", "headers", "body"));
    size_t size = receive(fd, packet, sizeof packet);
    if (!size)
      break;
    packets++;
    last_packet_at = now_ns();
    size_t length = size >= 3 ? packet[0] << 8 | packet[1] : 0;
    char verdict = length && length <= size - 2 ? filter(packet[2], packet + 3, length - 1) : 't';
    transmit(fd, &verdict, 1);
  }
  int log = open("/dev/null", O_WRONLY);
  dprintf(log, "%jx at %ju: %u packets, %u accepted, %u bytes, digest %x\n", (uintmax_t)queue_id,
          (uintmax_t)last_packet_at, packets, accepted, body_bytes, digest);
  close(log);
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
