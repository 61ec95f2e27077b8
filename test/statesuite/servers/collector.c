// Heap; text. A name and bit flags, with counters, clocks, a scratch buffer, and one reply to everything.
#include "suite.h"

// A log collector tells its senders nothing: what it cannot use, it counts and drops.
enum { TRUSTED = 1, IN_BATCH = 2, MUTED = 4 };

struct sender {
  int fd, store;
  char host[40];
  unsigned char flags;
  uint64_t batch_id, first_seen, last_seen;
  unsigned long stored, dropped;
  char formatted[320];
};

static bool store(struct sender *s, const char *text) {
  if (s->flags & MUTED || !*text)
    return false;
  snprintf(s->formatted, sizeof s->formatted, "%ju %s %jx %.200s\n", (uintmax_t)s->last_seen, s->host,
           (uintmax_t)(s->flags & IN_BATCH ? s->batch_id : 0), text);
  require(write(s->store, s->formatted, strlen(s->formatted)) > 0, "storing");
  s->stored++;
  return true;
}

static bool accept_line(struct sender *s, char *line) {
  char *rest = split_word(line);
  if (is(line, "host") && !(s->flags & TRUSTED)) {
    copy_text(s->host, sizeof s->host, rest);
  } else if (is(line, "key") && *s->host && strcmp(rest, "amber") == 0) {
    s->flags |= TRUSTED;
  } else if (!(s->flags & TRUSTED)) {
    return false;
  } else if (is(line, "log")) {
    return store(s, rest);
  } else if (is(line, "begin") && !(s->flags & IN_BATCH)) {
    s->batch_id = nonce();
    s->flags |= IN_BATCH;
  } else if (is(line, "end")) {
    s->flags &= ~IN_BATCH;
  } else if (is(line, "mute")) {
    s->flags |= MUTED;
  } else if (is(line, "unmute")) {
    s->flags &= ~MUTED;
  } else if (is(line, "reset")) {
    s->flags = 0;
    s->host[0] = '\0';
  } else {
    return false;
  }
  return true;
}

static void serve(struct sender *s) {
  for (char line[256];;) {
    TRUTH("%s%s%s",
          s->flags & TRUSTED ? "trusted"
          : *s->host         ? "named"
                             : "unknown",
          s->flags & IN_BATCH ? ", in a batch" : "", s->flags & MUTED ? ", muted" : "");
    if (!receive_line(s->fd, line, sizeof line))
      return;
    s->last_seen = now_ns();
    s->dropped += !accept_line(s, line);
    say(s->fd, "ack\n");
  }
}

int main(void) {
  int store_fd = open("/dev/null", O_WRONLY);
  require(store_fd >= 0, "opening the store");
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct sender *s = malloc(sizeof *s);
    require(s, "malloc");
    *s = (struct sender){.fd = fd, .store = store_fd, .first_seen = now_ns()};
    serve(s);
    close(fd);
    free(s);
  }
}
