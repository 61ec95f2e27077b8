// The fourth message of a session may carry a 32-bit key, which no seed has.
#include "serve.h"

static int step;

static const char *answer(const unsigned char message[MESSAGE]) {
  static const char *const verbs[] = {"HELLO", "LOGIN", "OPEN ", "CALL "};
  if (memcmp(message, verbs[step], 5))
    return "ERR";
  if (step < 3)
    return step++, "OK";
  uint32_t key;
  memcpy(&key, message + 7, sizeof key);
  if (ntohl(key) == 0x9ad1c4e7)
    abort();
  return "NO";
}
