// An XMODEM boot loader; binary. A block count and small flags in a struct on the stack, with no clocks.
#include "suite.h"

#define SOH 0x01
#define EOT 0x04
#define ACK 0x06
#define NAK 0x15
#define CAN 0x18

#define BLOCK 128
#define SLOT_BLOCKS 2

struct xfer {
  unsigned char pkt[3 + BLOCK + 1];
  unsigned char blocks; // stored so far, while the transfer is under way
  unsigned char cans;   // it takes two in a row to cancel
  unsigned char eots;   // the first gets a NAK, since it may be line noise
  signed char result;   // 0 under way, 1 complete, -1 aborted
  unsigned char image[SLOT_BLOCKS * BLOCK];
};

static int intact(const unsigned char *pkt, size_t len) {
  unsigned char sum = 0;
  int i;

  if (len != 3 + BLOCK + 1 || pkt[0] != SOH || pkt[1] + pkt[2] != 0xff)
    return 0;
  for (i = 0; i < BLOCK; i++)
    sum += pkt[3 + i];
  return sum == pkt[3 + BLOCK];
}

static int xm_input(struct xfer *x, size_t len) {
  int c = x->pkt[0];

  // The sender repeats its EOT if it missed the last ACK.
  if (x->result)
    return x->result > 0 && c == EOT ? ACK : CAN;
  if (x->eots) {
    if (c != EOT)
      goto fail;
    x->result = 1;
    return ACK;
  }
  if (c == CAN) {
    if (x->cans++)
      goto fail;
    return NAK;
  }
  x->cans = 0;
  if (c == EOT) {
    x->eots = x->blocks > 0;
    return NAK;
  }
  if (!intact(x->pkt, len))
    return NAK;
  if (x->blocks && x->pkt[1] == x->blocks)
    return ACK;
  if (x->pkt[1] != x->blocks + 1 || x->blocks == SLOT_BLOCKS)
    goto fail;
  memcpy(x->image + BLOCK * x->blocks++, x->pkt + 3, BLOCK);
  return ACK;

fail:
  x->result = -1;
  return CAN;
}

static void xm_receive(int line) {
  struct xfer x;
  unsigned char answer = NAK;
  size_t len;

  memset(&x, 0, sizeof x);
  for (;;) {
    transmit(line, &answer, 1);
    TRUTH("%s%s",
          x.result ? (x.result > 0 ? "complete" : "aborted")
          : x.eots ? "ending"
                   : NAME(x.blocks, "empty", "one block", "full"),
          !x.result && x.cans ? ", one CAN" : "");
    if ((len = receive(line, x.pkt, sizeof x.pkt)) == 0)
      return;
    answer = xm_input(&x, len);
  }
}

int main(void) {
  int listener = open_listener();

  for (;;) {
    int line = next_client(listener);
    xm_receive(line);
    close(line);
  }
}
