// Stack; text. An enum and a pointer that may be NULL, among nonces, clocks, counters and the last request.
#include "suite.h"

enum stage { INIT, READY, PLAYING, PAUSED };

struct client {
  int fd;
  unsigned long sequence;
  uint64_t session_id;
  enum stage stage;
  // The file that the stream is also recorded to, if any.
  char *recording;
  uint32_t source_id;
  uint64_t accepted_at, heard_at, playing_since, played_ns;
  unsigned requests, failures;
  char request[160];
};

static void respond(struct client *c, int status, const char *reason) {
  c->failures += status >= 400;
  say(c->fd, "%d %s\r\nCSeq: %lu\r\nSession: %016jx\r\n\r\n", status, reason, c->sequence,
      (uintmax_t)c->session_id);
}

static void wrong_state(struct client *c) { respond(c, 455, "Method Not Valid in This State"); }

static void stop_recording(struct client *c) {
  free(c->recording);
  c->recording = NULL;
}

static void on_options(struct client *c, const char *target) {
  (void)target;
  respond(c, 200, "OK");
}

static void on_describe(struct client *c, const char *target) {
  if (strncmp(target, "/live", 5) != 0)
    return respond(c, 404, "Not Found");
  respond(c, 200, "H264/90000");
}

static void on_setup(struct client *c, const char *target) {
  if (c->stage != INIT)
    return wrong_state(c);
  if (strncmp(target, "/live", 5) != 0)
    return respond(c, 404, "Not Found");
  c->session_id = nonce();
  c->source_id = nonce();
  c->stage = READY;
  respond(c, 200, "OK");
}

static void on_play(struct client *c, const char *target) {
  (void)target;
  if (c->stage != READY && c->stage != PAUSED)
    return wrong_state(c);
  c->playing_since = now_ns();
  const char *reason = c->stage == PAUSED ? "Resumed" : "Started";
  c->stage = PLAYING;
  respond(c, 200, reason);
}

static void on_pause(struct client *c, const char *target) {
  (void)target;
  if (c->stage != PLAYING)
    return wrong_state(c);
  c->played_ns += now_ns() - c->playing_since;
  c->stage = PAUSED;
  respond(c, 200, "OK");
}

static void on_record(struct client *c, const char *target) {
  if (c->stage == INIT || c->recording)
    return wrong_state(c);
  if (!*target)
    return respond(c, 400, "Bad Request");
  require((c->recording = strdup(target)), "strdup");
  respond(c, 201, "Created");
}

static void on_stop(struct client *c, const char *target) {
  (void)target;
  if (!c->recording)
    return wrong_state(c);
  stop_recording(c);
  respond(c, 200, "OK");
}

static void on_teardown(struct client *c, const char *target) {
  (void)target;
  if (c->stage == INIT)
    return respond(c, 454, "Session Not Found");
  stop_recording(c);
  c->stage = INIT;
  respond(c, 200, "OK");
}

static const struct {
  const char *name;
  void (*run)(struct client *, const char *);
} methods[] = {
    {"OPTIONS", on_options}, {"DESCRIBE", on_describe}, {"SETUP", on_setup}, {"PLAY", on_play},
    {"PAUSE", on_pause},     {"RECORD", on_record},     {"STOP", on_stop},   {"TEARDOWN", on_teardown},
};

// A request is a method, a sequence number and a target.
static void dispatch(struct client *c) {
  char *number = split_word(c->request), *target = split_word(number);
  c->sequence = strtoul(number, NULL, 10);
  for (size_t i = 0; i < COUNT(methods); i++)
    if (is(c->request, methods[i].name))
      return methods[i].run(c, target);
  respond(c, 501, "Not Implemented");
}

static void serve(int fd) {
  struct client c = {.fd = fd, .accepted_at = now_ns()};
  for (;;) {
    TRUTH("%s%s", NAME(c.stage, "init", "ready", "playing", "paused"), c.recording ? ", recording" : "");
    if (!receive_line(fd, c.request, sizeof c.request))
      break;
    c.heard_at = now_ns();
    c.requests++;
    dispatch(&c);
  }
  stop_recording(&c);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
