// Two names that may be empty, allocated after the first exchange; text. Pool leftovers, an id and counters.
#include "suite.h"

struct session {
  uint64_t id, heartbeat;
  unsigned frames, sent;
  char subscription[32], transaction[24];
};

// Frames and sessions come from one pool of blocks.
union block {
  union block *next;
  struct session session;
  char frame[192];
};

static union block *spare;

static union block *take(void) {
  union block *block = spare;
  if (block)
    spare = block->next;
  else
    require((block = calloc(1, sizeof *block)), "calloc");
  return block;
}

static void give(void *memory) {
  union block *block = memory;
  block->next = spare;
  spare = block;
}

static const char *handle(struct session *s, const char *command, const char *header) {
  s->frames++;
  s->heartbeat = now_ns();
  if (is(command, "SEND") && *header) {
    s->sent++;
    return *s->subscription && !*s->transaction ? "MESSAGE" : "RECEIPT";
  }
  if (is(command, "SUBSCRIBE") && *header == '/' && !*s->subscription)
    copy_text(s->subscription, sizeof s->subscription, header);
  else if (is(command, "UNSUBSCRIBE") && *s->subscription)
    s->subscription[0] = '\0';
  else if (is(command, "BEGIN") && *header && !*s->transaction)
    copy_text(s->transaction, sizeof s->transaction, header);
  else if ((is(command, "COMMIT") || is(command, "ABORT")) && *s->transaction)
    s->transaction[0] = '\0';
  else if (!is(command, "ACK") || !*s->subscription)
    return "ERROR unexpected frame";
  return "RECEIPT";
}

static void serve(int fd) {
  struct session *s = NULL;
  for (bool open = true; open;) {
    TRUTH("%s%s",
          !s                 ? "new"
          : *s->subscription ? "subscribed"
                             : "connected",
          s && *s->transaction ? ", in a transaction" : "");
    union block *in = take();
    open = receive_line(fd, in->frame, sizeof in->frame);
    char *header = split_word(in->frame);
    if (!open || is(in->frame, "DISCONNECT")) {
      open = false;
    } else if (s) {
      say(fd, "%s\n", handle(s, in->frame, header));
    } else if (is(in->frame, "CONNECT") && is(header, "login:guest")) {
      s = &take()->session;
      *s = (struct session){.id = nonce(), .heartbeat = now_ns()};
      say(fd, "CONNECTED session:%jx\n", (uintmax_t)s->id);
    } else {
      say(fd, "ERROR connect first\n");
    }
    give(in);
  }
  if (s)
    give(s);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
