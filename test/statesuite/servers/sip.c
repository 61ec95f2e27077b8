// A dialog, allocated after the first exchange; text. A pool's leftovers, tags, clocks and counters.
#include "suite.h"

enum call_state { EARLY, ANSWERED, CONFIRMED, HELD };

struct dialog {
  struct dialog *next_free;
  uint64_t local_tag, started_at;
  enum call_state state;
  unsigned requests;
  char last_reply[64];
};

struct agent {
  int fd;
  bool registered;
  struct dialog *dialog;
  uint64_t branch;
  unsigned calls;
  char request[256];
};

static struct dialog pool[8], *free_dialogs;

static void release(struct dialog *d) {
  d->next_free = free_dialogs;
  free_dialogs = d;
}

static void hang_up(struct agent *a) {
  if (a->dialog)
    release(a->dialog);
  a->dialog = NULL;
}

static const char *invite(struct agent *a) {
  struct dialog *d = free_dialogs;
  free_dialogs = d->next_free;
  d->local_tag = nonce();
  d->started_at = now_ns();
  d->state = EARLY;
  d->requests = 0;
  a->dialog = d;
  a->calls++;
  return "183 Session Progress";
}

static const char *in_dialog(struct agent *a, const char *method, const char *rest) {
  struct dialog *d = a->dialog;
  d->requests++;
  if (is(method, d->state == EARLY ? "CANCEL" : "BYE"))
    hang_up(a);
  else if (is(method, "PRACK") && d->state == EARLY)
    d->state = ANSWERED;
  else if (is(method, "ACK") && d->state == ANSWERED)
    d->state = CONFIRMED;
  else if (is(method, "INVITE") && d->state >= CONFIRMED)
    d->state = strstr(rest, "sendonly") ? HELD : CONFIRMED;
  else if (!is(method, "INFO") || d->state != CONFIRMED)
    return "491 Not Now";
  return "200 OK";
}

static const char *handle(struct agent *a) {
  const char *method = a->request, *rest = split_word(a->request);
  if (is(method, "OPTIONS"))
    return "200 OK";
  if (a->dialog)
    return in_dialog(a, method, rest);
  if (strncmp(rest, "sip:", 4) != 0)
    return "416 Unsupported URI Scheme";
  if (is(method, "REGISTER")) {
    a->registered = !strstr(rest, "expires=0");
    return "200 OK";
  }
  if (!is(method, "INVITE"))
    return "481 No Such Call";
  return a->registered ? invite(a) : "403 Forbidden";
}

int main(void) {
  for (size_t i = 0; i < COUNT(pool); i++)
    release(&pool[i]);
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct agent *a = calloc(1, sizeof *a);
    require(a, "calloc");
    a->fd = fd;
    for (;;) {
      TRUTH("%s", a->dialog       ? NAME(a->dialog->state, "early", "answered", "confirmed", "held")
                  : a->registered ? "registered"
                                  : "new");
      if (!receive_line(a->fd, a->request, sizeof a->request))
        break;
      a->branch = nonce();
      const char *status = handle(a);
      if (a->dialog)
        copy_text(a->dialog->last_reply, sizeof a->dialog->last_reply, status);
      say(a->fd, "%s;branch=%016jx\r\n", status, (uintmax_t)a->branch);
    }
    hang_up(a);
    close(fd);
    free(a);
  }
}
