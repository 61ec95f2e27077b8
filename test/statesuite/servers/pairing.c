// Bluetooth-like pairing; binary. The next expected opcode and a method in thread-locals, among fresh keys.
#include "suite.h"

#define SMP_REQUEST 0x01
#define SMP_RESPONSE 0x02
#define SMP_CONFIRM 0x03
#define SMP_RANDOM 0x04
#define SMP_FAILED 0x05
#define SMP_KEY 0x06
#define SMP_READ 0x0a
#define SMP_VALUE 0x0b

#define IO_KEYBOARD 0x02

#define ERR_AUTHENTICATION 0x03
#define ERR_MISMATCH 0x04
#define ERR_UNEXPECTED 0x08
#define ERR_LENGTH 0x0a

static _Thread_local struct smp_chan {
  uint64_t local_random, long_term_key;
  uint8_t peer_key[8];
  uint8_t expect; // SMP_READ once bonded.
  uint8_t mitm;   // Whether a passkey protects the pairing.
  uint16_t rx_count;
  uint64_t deadline;
} chan;
static _Thread_local uint8_t rx_pdu[32], tx_pdu[9];

static size_t smp_build(uint8_t opcode, uint64_t value) {
  tx_pdu[0] = opcode;
  memcpy(&tx_pdu[1], &value, sizeof value);
  return opcode == SMP_FAILED ? 2 : sizeof tx_pdu;
}

static size_t smp_recv(size_t len) {
  if (rx_pdu[0] == SMP_FAILED)
    goto reset;
  if (rx_pdu[0] != chan.expect)
    return smp_build(SMP_FAILED, ERR_UNEXPECTED);
  if (len < (chan.expect == SMP_REQUEST || chan.expect == SMP_READ ? 2u : 9u))
    return smp_build(SMP_FAILED, ERR_LENGTH);
  chan.deadline = now_ns() + UINT64_C(30000000000);

  switch (rx_pdu[0]) {
  case SMP_REQUEST:
    chan.mitm = rx_pdu[1] == IO_KEYBOARD;
    chan.expect = SMP_CONFIRM;
    return smp_build(SMP_RESPONSE, chan.mitm);
  case SMP_CONFIRM:
    if (chan.mitm && memcmp(&rx_pdu[1], "271828", 6) != 0)
      goto reset;
    chan.local_random = nonce();
    chan.expect = SMP_RANDOM;
    return smp_build(SMP_CONFIRM, ~chan.local_random);
  case SMP_RANDOM:
    chan.long_term_key = nonce() ^ chan.local_random;
    chan.expect = SMP_KEY;
    return smp_build(SMP_RANDOM, chan.local_random);
  case SMP_KEY:
    memcpy(chan.peer_key, &rx_pdu[1], sizeof chan.peer_key);
    chan.expect = SMP_READ;
    return smp_build(SMP_KEY, chan.long_term_key);
  default:
    // The upper half of the handles needs a protected bond.
    if (rx_pdu[1] >= 0x80 && !chan.mitm)
      return smp_build(SMP_FAILED, ERR_AUTHENTICATION);
    return smp_build(SMP_VALUE, chan.rx_count);
  }

reset:
  chan.expect = SMP_REQUEST;
  chan.mitm = 0;
  return smp_build(SMP_FAILED, ERR_MISMATCH);
}

static void *smp_thread(void *arg) {
  int fd = (int)(intptr_t)arg;
  chan.expect = SMP_REQUEST;
  for (;;) {
    TRUTH("expects %02x%s", chan.expect, chan.mitm ? ", passkey" : "");
    size_t len = receive(fd, rx_pdu, sizeof rx_pdu);
    if (len == 0)
      break;
    chan.rx_count++;
    transmit(fd, tx_pdu, smp_recv(len));
  }
  close(fd);
  return NULL;
}

int main(void) {
  int listener = open_listener();
  for (;;) {
    pthread_t id;
    intptr_t fd = next_client(listener);
    require(pthread_create(&id, NULL, smp_thread, (void *)fd) == 0, "pthread_create");
    pthread_detach(id);
  }
}
