// A row of rooms with four doors each. One door leads on, and the others back to the first room. Every room
// runs the same code and gives the same reply, so only the server's memory tells how far a client has come.
#include "serve.h"

enum { ROOMS = 17, DOORS = 4 };

#define ON(room, door) [room][door - 'a'] = room + 1
static const unsigned char beyond[ROOMS][DOORS] = {
    ON(0, 'c'), ON(1, 'a'), ON(2, 'd'),  ON(3, 'b'),  ON(4, 'b'),  ON(5, 'c'),  ON(6, 'd'),  ON(7, 'a'),
    ON(8, 'a'), ON(9, 'd'), ON(10, 'c'), ON(11, 'b'), ON(12, 'd'), ON(13, 'd'), ON(14, 'a'), ON(15, 'b')};

static int room;

static const char *answer(const unsigned char message[MESSAGE]) {
  if (memcmp(message, "GO ", 3) || message[3] < 'a' || message[3] >= 'a' + DOORS)
    return "ERR";
  room = beyond[room][message[3] - 'a'];
  if (room == ROOMS - 1)
    abort();
  return "OK";
}
