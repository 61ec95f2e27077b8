// Thread-locals; binary. Three flags and a count of rejects, with a nonce, statistics and the last packet.
#include "suite.h"

// A packet is a code, an identifier, and attributes that each have a type and a length.
enum { PW_ACCESS_REQUEST = 1, PW_ACCEPT, PW_REJECT, PW_ACCT_REQUEST, PW_ACCT_RESPONSE };
enum { PW_CHALLENGE = 11, PW_STATUS_SERVER, PW_DISCONNECT = 40, PW_DISCONNECT_ACK, PW_DISCONNECT_NAK };
enum { PW_PROTOCOL_ERROR = 52 };
enum { ATTR_USER = 1, ATTR_PASSWORD, ATTR_STATE = 24, ATTR_ACCT_STATUS = 40 };
enum { MAX_REJECTS = 2 };

static _Thread_local uint8_t packet[128];
static _Thread_local size_t packet_len;
static _Thread_local int challenged, authorized, accounting;
// Wrong passwords in a row. At MAX_REJECTS the account is locked.
static _Thread_local int rejects;
static _Thread_local uint64_t state_cookie, acct_started, acct_total;
static _Thread_local unsigned long stats[PW_PROTOCOL_ERROR + 1];

static bool rad_has(uint8_t type, const char *value) {
  size_t size = strlen(value);
  for (size_t at = 2; at + 2 <= packet_len; at += packet[at + 1]) {
    size_t len = packet[at + 1];
    if (len < 2 || at + len > packet_len)
      break;
    if (packet[at] == type)
      return len - 2 == size && memcmp(packet + at + 2, value, size) == 0;
  }
  return false;
}

static int rad_authenticate(void) {
  if (authorized || rejects == MAX_REJECTS || !rad_has(ATTR_USER, "nemo"))
    return PW_REJECT;
  if (challenged) {
    challenged = 0;
    authorized = rad_has(ATTR_PASSWORD, "481516");
    return authorized ? PW_ACCEPT : PW_REJECT;
  }
  if (!rad_has(ATTR_PASSWORD, "arctangent")) {
    rejects++;
    return PW_REJECT;
  }
  rejects = 0;
  challenged = 1;
  state_cookie = nonce();
  return PW_CHALLENGE;
}

static int rad_account(void) {
  if (authorized && !accounting && rad_has(ATTR_ACCT_STATUS, "\1")) {
    accounting = 1;
    acct_started = now_ns();
  } else if (accounting && rad_has(ATTR_ACCT_STATUS, "\2")) {
    accounting = 0;
    acct_total += now_ns() - acct_started;
  } else if (!accounting || !rad_has(ATTR_ACCT_STATUS, "\3")) {
    return PW_PROTOCOL_ERROR;
  }
  return PW_ACCT_RESPONSE;
}

static int rad_disconnect(void) {
  int code = authorized ? PW_DISCONNECT_ACK : PW_DISCONNECT_NAK;
  authorized = accounting = 0;
  return code;
}

static int rad_status(void) { return PW_ACCEPT; }

static int (*const handlers[256])(void) = {[PW_ACCESS_REQUEST] = rad_authenticate,
                                           [PW_ACCT_REQUEST] = rad_account,
                                           [PW_STATUS_SERVER] = rad_status,
                                           [PW_DISCONNECT] = rad_disconnect};

static void *worker(void *arg) {
  int fd = (intptr_t)arg;
  for (;;) {
    TRUTH("%s", accounting   ? "accounting"
                : authorized ? "authorized"
                : challenged ? "challenged"
                             : NAME(rejects, "new", "rejected once", "locked"));
    if (!(packet_len = receive(fd, packet, sizeof packet)))
      break;
    if (packet_len < 2)
      continue;
    int code = handlers[packet[0]] ? handlers[packet[0]]() : PW_PROTOCOL_ERROR;
    uint8_t reply[13] = {code, packet[1], ++stats[code], ATTR_STATE, 2 + sizeof state_cookie};
    memcpy(reply + 5, &state_cookie, sizeof state_cookie);
    transmit(fd, reply, code == PW_CHALLENGE ? sizeof reply : 3);
  }
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t tid;
    intptr_t fd = next_client(listener);
    require(!pthread_create(&tid, NULL, worker, (void *)fd), "pthread_create");
    pthread_detach(tid);
  }
}
