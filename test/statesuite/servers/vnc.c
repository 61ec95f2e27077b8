// Two bytes behind the framebuffer in a heap struct of 75 KiB; binary. Pixels, a challenge and the input
// vary.
#include "suite.h"

enum { WIDTH = 160, HEIGHT = 120 };
enum { RFB_VERSION, RFB_SECURITY, RFB_AUTH, RFB_INIT, RFB_NORMAL };
enum { MSG_UPDATE_REQUEST = 3, MSG_KEY, MSG_POINTER };
// An incremental request is answered only once the screen has changed, and a change is sent only on request.
enum { SYNCED, DAMAGED, REQUESTED };

typedef struct {
  int sock;
  uint64_t challenge, lastUpdate;
  uint32_t frameBuffer[HEIGHT][WIDTH];
  uint8_t stage, update;
  uint16_t cursorX, cursorY;
  uint32_t framesSent;
  uint8_t in[64];
} RfbClient;

static void rfbSendUpdate(RfbClient *cl) {
  uint8_t msg[20] = {0, 0, 0, 1, 0, cl->cursorX, 0, cl->cursorY, 0, 1, 0, 1};
  memcpy(msg + 16, &cl->frameBuffer[cl->cursorY][cl->cursorX], 4);
  transmit(cl->sock, msg, sizeof msg);
  cl->update = SYNCED;
  cl->framesSent++;
  cl->lastUpdate = now_ns();
}

static void rfbPaint(RfbClient *cl, uint32_t colour) {
  cl->frameBuffer[cl->cursorY][cl->cursorX] = colour;
  if (cl->update == REQUESTED)
    rfbSendUpdate(cl);
  else
    cl->update = DAMAGED;
}

static void rfbNormalMessage(RfbClient *cl, size_t len) {
  const uint8_t *m = cl->in;
  if (m[0] == MSG_UPDATE_REQUEST && len >= 10) {
    if (!m[1] || cl->update == DAMAGED)
      rfbSendUpdate(cl);
    else
      cl->update = REQUESTED;
  } else if (m[0] == MSG_KEY && len >= 8) {
    if (m[1])
      rfbPaint(cl, m[6] << 8 | m[7]);
  } else if (m[0] == MSG_POINTER && len >= 6) {
    cl->cursorX = (m[2] << 8 | m[3]) % WIDTH;
    cl->cursorY = (m[4] << 8 | m[5]) % HEIGHT;
    if (m[1] & 1)
      rfbPaint(cl, 0xffffff);
  } else {
    transmit(cl->sock, "\x02", 1); // Bell.
  }
}

static void rfbProcess(RfbClient *cl, size_t len) {
  switch (cl->stage) {
  case RFB_VERSION:
    if (len < 12 || memcmp(cl->in, "RFB 003.", 8))
      return say(cl->sock, "RFB 003.008\n");
    cl->stage = RFB_SECURITY;
    return transmit(cl->sock, "\x01\x02", 2);
  case RFB_SECURITY: {
    if (cl->in[0] != 2)
      return transmit(cl->sock, "\x01\x02", 2);
    uint8_t msg[9] = {sizeof cl->challenge};
    cl->challenge = nonce();
    memcpy(msg + 1, &cl->challenge, sizeof cl->challenge);
    cl->stage = RFB_AUTH;
    return transmit(cl->sock, msg, sizeof msg);
  }
  case RFB_AUTH:
    // A fixed password stands in for the encrypted challenge.
    cl->stage = len >= 8 && !memcmp(cl->in, "lanterns", 8) ? RFB_INIT : RFB_SECURITY;
    return transmit(cl->sock, (uint8_t[]){0, 0, 0, cl->stage != RFB_INIT}, 4);
  case RFB_INIT:
    cl->stage = RFB_NORMAL;
    cl->update = DAMAGED;
    return transmit(cl->sock, (uint8_t[]){0, WIDTH, 0, HEIGHT, 32, 24, 0, 1}, 8);
  default:
    rfbNormalMessage(cl, len);
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int sock = next_client(listener);
    RfbClient *cl = calloc(1, sizeof *cl);
    require(cl, "calloc");
    cl->sock = sock;
    say(sock, "RFB 003.008\n");
    for (;;) {
      TRUTH("%s", cl->stage == RFB_NORMAL ? NAME(cl->update, "synced", "damaged", "requested")
                                          : NAME(cl->stage, "version", "security", "auth", "init"));
      size_t len = receive(sock, cl->in, sizeof cl->in);
      if (!len)
        break;
      rfbProcess(cl, len);
    }
    close(sock);
    free(cl);
  }
}
