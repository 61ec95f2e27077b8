// An auctioneer; text. A lot on the heap: its leader and a count of calls, among clocks and a log of bids.
#include "suite.h"

struct lot {
  char *title, *leader;
  uint64_t listed_at, last_bid_at;
  unsigned price;
  int calls; // The third is the hammer.
};

struct room {
  int fd;
  unsigned long requests;
  struct lot *lot;
  char log[4][48];
};

static char *duplicate(const char *text) {
  char *copy = strndup(text, 24);
  require(copy, "strndup");
  return copy;
}

static void clear_lot(struct room *room) {
  if (!room->lot)
    return;
  free(room->lot->title);
  free(room->lot->leader);
  free(room->lot);
  room->lot = NULL;
}

static void dispatch(struct room *room, const char *verb, const char *argument) {
  struct lot *lot = room->lot;
  if (is(verb, "LIST") && *argument) {
    if (lot)
      return say(room->fd, "BUSY with %s\n", lot->title);
    require((room->lot = malloc(sizeof *lot)), "malloc");
    *room->lot = (struct lot){.title = duplicate(argument), .listed_at = now_ns(), .price = 100};
    say(room->fd, "OK %s\n", room->lot->title);
  } else if (is(verb, "TIME")) {
    say(room->fd, "TIME %ju\n", (uintmax_t)now_ns());
  } else if (!lot) {
    say(room->fd, "NOLOT\n");
  } else if (is(verb, "BID") && *argument && lot->calls < 3) {
    free(lot->leader);
    lot->leader = duplicate(argument);
    lot->price += 10;
    lot->calls = 0;
    lot->last_bid_at = now_ns();
    snprintf(room->log[room->requests % COUNT(room->log)], sizeof *room->log, "%u %.24s", lot->price,
             argument);
    say(room->fd, "OK %u\n", lot->price);
  } else if (is(verb, "CALL") && lot->leader && lot->calls < 3) {
    say(room->fd, "%s at %u\n", ++lot->calls == 3 ? "SOLD" : "GOING", lot->price);
  } else if (is(verb, "PAY") && lot->calls == 3) {
    say(room->fd, "OK receipt %016jx for %s\n", (uintmax_t)nonce(), lot->leader);
    clear_lot(room);
  } else if (is(verb, "WITHDRAW") && !lot->leader) {
    clear_lot(room);
    say(room->fd, "OK\n");
  } else {
    say(room->fd, "REFUSED request %lu\n", room->requests);
  }
}

int main(void) {
  int listener = open_listener();
  for (;;) {
    int fd = next_client(listener);
    struct room *room = calloc(1, sizeof *room);
    require(room, "calloc");
    room->fd = fd;
    for (char line[128];; room->requests++) {
      TRUTH("%s", !room->lot           ? "empty"
                  : !room->lot->leader ? "listed"
                                       : NAME(room->lot->calls, "bid", "once", "twice", "sold"));
      if (!receive_line(fd, line, sizeof line))
        break;
      dispatch(room, line, split_word(line));
    }
    clear_lot(room);
    free(room);
    close(fd);
  }
}
