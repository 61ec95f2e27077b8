// PPP with LCP, PAP and IPCP; binary. A list of layers on the heap, with magic numbers and timers.
#include "suite.h"

// A frame is a protocol of two bytes, a code, an identifier and data. A reply starts at its code.
enum { LCP = 0xc021, PAP = 0xc023, IPCP = 0x8021, IP = 0x0021 };
enum { CONF_REQ = 1, CONF_ACK, CONF_NAK, TERM_REQ = 5, TERM_ACK, CODE_REJ, PROTO_REJ, ECHO_REQ, ECHO_REP };

struct layer {
  struct layer *upper;
  uint16_t protocol;
  uint8_t last_id;
  enum { REQ_SENT = 6, ACK_RCVD, ACK_SENT, OPENED } state;
  uint32_t magic, frames;
  uint64_t restart_at;
};

static struct layer *layer_new(uint16_t protocol) {
  struct layer *l = malloc(sizeof *l);
  require(l, "malloc");
  *l = (struct layer){.protocol = protocol, .state = REQ_SENT, .magic = nonce()};
  return l;
}

static void layer_free(struct layer *l) {
  if (l)
    layer_free(l->upper);
  free(l);
}

static void layer_down(struct layer *l, int state) {
  layer_free(l->upper);
  l->upper = NULL;
  l->state = state;
}

static uint8_t fsm_input(struct layer *l, uint8_t code) {
  l->restart_at = now_ns() + UINT64_C(3000000000);
  switch (code) {
  case CONF_REQ:
    layer_down(l, l->state == ACK_RCVD ? OPENED : ACK_SENT);
    return CONF_ACK;
  case CONF_ACK:
    layer_down(l, l->state == ACK_SENT ? OPENED : l->state == REQ_SENT ? ACK_RCVD : REQ_SENT);
    return l->state == REQ_SENT ? CONF_REQ : ECHO_REQ;
  case TERM_REQ:
    layer_down(l, REQ_SENT);
    return TERM_ACK;
  case ECHO_REQ:
    return l->protocol == LCP && l->state == OPENED ? ECHO_REP : CODE_REJ;
  default:
    return CODE_REJ;
  }
}

static uint8_t link_input(struct layer *lcp, const uint8_t *frame, size_t size) {
  if (size < 4)
    return PROTO_REJ;
  int protocol = frame[0] << 8 | frame[1];
  for (struct layer *l = lcp; l; l = l->upper)
    if (l->protocol == protocol) {
      l->frames++;
      l->last_id = frame[3];
      return fsm_input(l, frame[2]);
    }
  if (protocol == PAP && frame[2] == CONF_REQ && lcp->state == OPENED && !lcp->upper) {
    if (size != 11 || memcmp(frame + 4, "\003ann\002pw", 7))
      return CONF_NAK;
    lcp->upper = layer_new(IPCP);
    return CONF_ACK;
  }
  return protocol == IP && lcp->upper && lcp->upper->state == OPENED ? IP : PROTO_REJ;
}

int main(void) {
  static uint8_t frame[1500];
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct layer *lcp = layer_new(LCP);
    for (;;) {
      TRUTH("%s-%s", lcp->upper ? "ipcp" : "lcp",
            NAME((lcp->upper ? lcp->upper : lcp)->state - REQ_SENT, "req-sent", "ack-rcvd", "ack-sent",
                 "opened"));
      size_t size = receive(fd, frame, sizeof frame);
      if (!size)
        break;
      uint8_t reply[6] = {link_input(lcp, frame, size), size < 4 ? 0 : frame[3]};
      memcpy(reply + 2, &lcp->magic, 4);
      transmit(fd, reply, sizeof reply);
    }
    layer_free(lcp);
    close(fd);
  }
}
