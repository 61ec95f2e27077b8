// Globals; text. An enum and a name that may be empty, with readings, a clock, counters and a log line.
#include "suite.h"

enum role { GUEST, AUTHENTICATED, ATTACHED, PRIMARY, SHUTTING_DOWN };

static enum role role;
static char username[32];
static int log_fd;
static unsigned long requests, refusals;
static char log_line[160];
static struct {
  uint64_t at;
  unsigned decivolts, load;
} reading;

static void poll_device(void) {
  uint64_t jitter = nonce();
  reading.at = now_ns();
  reading.decivolts = 2280 + jitter % 40;
  reading.load = 30 + (jitter >> 8) % 5;
}

static const char *promote(enum role from, enum role to) {
  if (role != from)
    return "ACCESS-DENIED";
  role = to;
  return NULL;
}

// Returns an error, or NULL. All users share one password.
static const char *command(const char *verb, const char *argument) {
  if (is(verb, "GET"))
    return is(argument, "VAR rack input") ? NULL : "VAR-NOT-SUPPORTED";
  if (is(verb, "USERNAME")) {
    if (username[0])
      return "ALREADY-SET-USERNAME";
    copy_text(username, sizeof username, argument);
    return username[0] ? NULL : "INVALID-ARGUMENT";
  }
  if (!username[0])
    return "USERNAME-REQUIRED";
  if (is(verb, "PASSWORD"))
    return strcmp(argument, "ampere") == 0 ? promote(GUEST, AUTHENTICATED) : "INVALID-PASSWORD";
  if (is(verb, "LOGOUT")) {
    role = GUEST;
    username[0] = '\0';
    return NULL;
  }
  if (!is(argument, "rack"))
    return "UNKNOWN-UPS";
  if (is(verb, "LOGIN"))
    return promote(AUTHENTICATED, ATTACHED);
  if (is(verb, "PRIMARY"))
    return promote(ATTACHED, PRIMARY);
  if (is(verb, "FSD"))
    return promote(PRIMARY, SHUTTING_DOWN);
  if (is(verb, "CANCEL"))
    return promote(SHUTTING_DOWN, PRIMARY);
  return "UNKNOWN-COMMAND";
}

static void serve(int fd) {
  role = GUEST;
  username[0] = '\0';
  for (;;) {
    TRUTH("%s",
          username[0] ? NAME(role, "named", "authenticated", "attached", "primary", "shutting down") : "new");
    char line[128];
    if (!receive_line(fd, line, sizeof line))
      return;
    poll_device();
    const char *argument = split_word(line), *error = command(line, argument);
    requests++;
    refusals += error != NULL;
    snprintf(log_line, sizeof log_line, "%ju %lu/%lu %.32s %s\n", (uintmax_t)reading.at, refusals, requests,
             line, error ? error : "ok");
    require(write(log_fd, log_line, strlen(log_line)) > 0, "logging");
    if (error)
      say(fd, "ERR %s\n", error);
    else if (is(line, "GET"))
      say(fd, "VAR rack input %u dV %u%%\n", reading.decivolts, reading.load);
    else
      say(fd, "OK\n");
  }
}

int main(void) {
  require((log_fd = open("/dev/null", O_WRONLY)) >= 0, "opening the log");
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    serve(fd);
    close(fd);
  }
}
