// Preloaded into AFLNet and StateAFL, to count the messages that they send.
#include <stdlib.h>
#include <sys/socket.h>

#include "messages.h"

static uint64_t *messages;

__attribute__((constructor)) static void start(void) {
  messages = open_message_count();
  // The server and the clean-up script are not to be counted, or slowed.
  unsetenv("LD_PRELOAD");
}

ssize_t send(int socket, const void *data, size_t size, int flags) {
  ssize_t sent = sendto(socket, data, size, flags, NULL, 0);
  // After a partial send, the fuzzer calls again with the rest.
  if (sent == (ssize_t)size)
    ++*messages;
  return sent;
}
