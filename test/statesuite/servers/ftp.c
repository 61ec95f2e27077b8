// Heap; text. Counters, clocks, a descriptor, and copies of the last request and reply.
#include "suite.h"

enum phase { CONNECTED, USER_GIVEN, LOGGED_IN };
enum verb { UNKNOWN, USER, PASS, NOOP, SYST, STAT, QUIT, REIN, TYPE, SIZE, RNFR, RNTO, ABOR, SITE, VERBS };

static const char *const verbs[VERBS] = {"",     "USER", "PASS", "NOOP", "SYST", "STAT", "QUIT",
                                         "REIN", "TYPE", "SIZE", "RNFR", "RNTO", "ABOR", "SITE"};

struct session {
  int control, log;
  uint64_t id;
  unsigned requests;
  enum phase phase;
  enum verb last_verb;
  bool binary;
  char user[32];
  char *rename_from;
  size_t bytes_in, bytes_out;
  uint64_t connected_at, active_at;
  int last_code;
  char last_request[128], last_reply[128];
};

static unsigned long total_requests, total_errors;

static void reply(struct session *s, int code, const char *text) {
  s->last_code = code;
  copy_text(s->last_reply, sizeof s->last_reply, text);
  s->bytes_out += strlen(text) + 6;
  total_errors += code >= 500;
  say(s->control, "%d %s\r\n", code, text);
}

static void forget_rename(struct session *s) {
  free(s->rename_from);
  s->rename_from = NULL;
}

static void log_out(struct session *s) {
  forget_rename(s);
  memset(s->user, 0, sizeof s->user);
  s->binary = false;
  s->phase = CONNECTED;
}

// The old log stays open until there is a new one.
static void reopen_log(struct session *s) {
  int fd = open("/dev/null", O_WRONLY);
  require(fd >= 0, "opening the log");
  if (s->log >= 0)
    close(s->log);
  s->log = fd;
}

static void log_in(struct session *s, enum verb verb, const char *argument) {
  if (s->phase == LOGGED_IN) {
    reply(s, 503, "You are logged in already");
  } else if (verb == USER && !*argument) {
    reply(s, 501, "USER needs a name");
  } else if (verb == USER) {
    copy_text(s->user, sizeof s->user, argument);
    s->phase = USER_GIVEN;
    reply(s, 331, "Password required");
  } else if (s->phase != USER_GIVEN) {
    reply(s, 503, "Send USER first");
  } else if (strcmp(argument, "secret") == 0) {
    s->phase = LOGGED_IN;
    reply(s, 230, "Logged in");
  } else {
    log_out(s);
    reply(s, 530, "Login incorrect");
  }
}

static void work(struct session *s, enum verb verb, const char *argument) {
  if (verb == TYPE && (is(argument, "A") || is(argument, "I"))) {
    s->binary = is(argument, "I");
    reply(s, 200, s->binary ? "Type set to I" : "Type set to A");
  } else if (verb == SIZE && !s->binary) {
    reply(s, 550, "SIZE is not allowed in ASCII mode");
  } else if (verb == SIZE) {
    reply(s, 213, "4096");
  } else if (verb == RNFR && *argument) {
    forget_rename(s);
    s->rename_from = strdup(argument);
    reply(s, 350, "Ready for the new name");
  } else if (verb == RNTO && !s->rename_from) {
    reply(s, 503, "Send RNFR first");
  } else if (verb == RNTO && *argument) {
    dprintf(s->log, "%s renames %s to %s\n", s->user, s->rename_from, argument);
    forget_rename(s);
    reply(s, 250, "Renamed");
  } else if (verb == ABOR) {
    forget_rename(s);
    reply(s, 226, "Aborted");
  } else if (verb == SITE && is(argument, "ROTATE")) {
    reopen_log(s);
    reply(s, 200, "Log reopened");
  } else {
    reply(s, 501, "Bad argument");
  }
}

static void report(struct session *s) {
  char text[128];
  snprintf(text, sizeof text, "%u of %lu requests, %lu errors, %zu bytes in, %zu out", s->requests,
           total_requests, total_errors, s->bytes_in, s->bytes_out);
  reply(s, 211, text);
}

static void handle(struct session *s, char *line) {
  copy_text(s->last_request, sizeof s->last_request, line);
  const char *argument = split_word(line);
  enum verb verb = VERBS - 1;
  while (verb != UNKNOWN && !is(line, verbs[verb]))
    verb--;
  s->last_verb = verb;
  switch (verb) {
  case UNKNOWN:
    reply(s, 500, "Unknown command");
    break;
  case USER:
  case PASS:
    log_in(s, verb, argument);
    break;
  case NOOP:
    reply(s, 200, "Nothing done");
    break;
  case SYST:
    reply(s, 215, "UNIX Type: L8");
    break;
  case STAT:
    report(s);
    break;
  case QUIT:
    reply(s, 221, "Goodbye");
    break;
  case REIN:
    log_out(s);
    reply(s, 220, "Ready for a new user");
    break;
  default:
    if (s->phase == LOGGED_IN)
      work(s, verb, argument);
    else
      reply(s, 530, "Log in first");
  }
}

static void serve(int fd) {
  struct session *s = calloc(1, sizeof *s);
  require(s, "calloc");
  *s = (struct session){.control = fd, .log = -1, .id = nonce(), .connected_at = now_ns()};
  reopen_log(s);
  reply(s, 220, "Ready");
  for (char line[256]; s->last_verb != QUIT;) {
    TRUTH("%s%s%s", NAME(s->phase, "connected", "user given", "logged in"), s->binary ? ", binary" : "",
          s->rename_from ? ", renaming" : "");
    size_t size = receive_line(fd, line, sizeof line);
    if (!size)
      break;
    s->bytes_in += size;
    s->active_at = now_ns();
    s->requests++;
    total_requests++;
    handle(s, line);
  }
  forget_rename(s);
  close(s->log);
  close(fd);
  free(s);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
