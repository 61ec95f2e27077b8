// Heap; text. Bit flags, with deadlines, counters, the last request, and one reply to everything.
#include "suite.h"

// A supervisor that takes a service's notifications, after sd_notify.
enum { READY = 1, RELOADING = 2, STOPPING = 4, WATCHED = 8 };

struct service {
  int fd, journal;
  uint64_t invocation, deadline, last_heard;
  unsigned flags;
  unsigned notifications, ignored;
  char request[128];
};

static bool apply(struct service *s, const char *assignment) {
  if (s->flags & STOPPING) {
    if (strncmp(assignment, "MAINPID=", 8))
      return false;
    s->flags = 0;
  } else if (is(assignment, "READY=1")) {
    s->flags = (s->flags | READY) & ~RELOADING;
  } else if (is(assignment, "RELOADING=1") && s->flags & READY) {
    s->flags |= RELOADING;
  } else if (is(assignment, "STOPPING=1")) {
    s->flags = STOPPING;
  } else if (!strncmp(assignment, "WATCHDOG_USEC=", 14)) {
    s->flags = is(assignment + 14, "0") ? s->flags & ~WATCHED : s->flags | WATCHED;
  } else if (is(assignment, "WATCHDOG=1") && s->flags & WATCHED) {
    s->deadline = now_ns() + UINT64_C(30000000000);
  } else {
    return !strncmp(assignment, "STATUS=", 7);
  }
  return true;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct service *s = calloc(1, sizeof *s);
    require(s && (s->journal = open("/dev/null", O_WRONLY)) >= 0, "opening the journal");
    s->fd = fd;
    s->invocation = nonce();
    for (;;) {
      TRUTH("%s%s", NAME(s->flags & ~WATCHED, "starting", "running", "", "reloading", "stopping"),
            s->flags & WATCHED ? ", watched" : "");
      if (!receive_line(fd, s->request, sizeof s->request))
        break;
      s->last_heard = now_ns();
      s->notifications++;
      if (apply(s, s->request))
        dprintf(s->journal, "%jx: %s\n", (uintmax_t)s->invocation, s->request);
      else
        s->ignored++;
      say(s->fd, "ok\n");
    }
    close(s->journal);
    close(fd);
    free(s);
  }
}
