// Heap; text. An enum and a flag, with a nonce, a descriptor, a clock, counters and the last request.
#include "suite.h"

enum phase { AUTHORIZATION, NEED_PASSWORD, NEED_TOKEN, TRANSACTION };

struct session {
  int fd, lock_fd;
  uint64_t stamp;
  time_t last_command;
  enum phase phase;
  // The maildrop holds one message.
  bool deleted;
  unsigned commands, retrieved;
  size_t octets_sent;
  char line[256];
};

static const char message[] = "From: root\r\nSubject: disk report\r\n\r\nAll is well.\r\n";

static void ok(struct session *s, const char *text) { say(s->fd, "+OK %s\r\n", text); }
static void refuse(struct session *s, const char *text) { say(s->fd, "-ERR %s\r\n", text); }

static void finish_login(struct session *s, bool valid) {
  s->phase = valid ? TRANSACTION : AUTHORIZATION;
  if (!valid)
    return refuse(s, "authentication failed");
  require((s->lock_fd = open("/dev/null", O_RDONLY)) >= 0, "locking the maildrop");
  ok(s, "maildrop locked");
}

static void transact(struct session *s, const char *verb, const char *argument) {
  if (is(verb, "NOOP"))
    return ok(s, "still here");
  if (is(verb, "STAT"))
    return say(s->fd, "+OK %d %zu\r\n", !s->deleted, s->deleted ? 0 : strlen(message));
  if (is(verb, "RSET")) {
    s->deleted = false;
    return ok(s, "restored");
  }
  if (!is(verb, "RETR") && !is(verb, "DELE"))
    return refuse(s, "unknown command");
  if (!is(argument, "1") || s->deleted)
    return refuse(s, "no such message");
  if (is(verb, "DELE")) {
    s->deleted = true;
    return ok(s, "marked");
  }
  s->retrieved++;
  s->octets_sent += strlen(message);
  say(s->fd, "+OK follows\r\n%s.\r\n", message);
}

static void handle(struct session *s) {
  if (s->phase == NEED_TOKEN)
    return finish_login(s, strcmp(s->line, "AGJvAHBsdW0=") == 0);
  char *argument = split_word(s->line);
  if (is(s->line, "CAPA")) {
    ok(s, "follows\r\nUSER\r\nSASL PLAIN\r\n.");
  } else if (s->phase == TRANSACTION) {
    transact(s, s->line, argument);
  } else if (is(s->line, "USER") && *argument) {
    s->phase = NEED_PASSWORD;
    ok(s, "send the password");
  } else if (is(s->line, "PASS") && s->phase == NEED_PASSWORD) {
    finish_login(s, strcmp(argument, "plum") == 0);
  } else if (is(s->line, "AUTH") && is(argument, "PLAIN") && s->phase == AUTHORIZATION) {
    s->phase = NEED_TOKEN;
    say(s->fd, "+ \r\n");
  } else {
    refuse(s, "log in first");
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct session *s = calloc(1, sizeof *s);
    require(s, "calloc");
    s->fd = fd;
    s->stamp = nonce();
    say(fd, "+OK ready <%jx@localhost>\r\n", (uintmax_t)s->stamp);
    for (;;) {
      TRUTH("%s%s", NAME(s->phase, "new", "user given", "challenged", "open"), s->deleted ? ", marked" : "");
      if (!receive_line(fd, s->line, sizeof s->line) || is(s->line, "QUIT"))
        break;
      s->last_command = time(NULL);
      s->commands++;
      handle(s);
    }
    if (s->phase == TRANSACTION)
      close(s->lock_fd);
    close(fd);
    free(s);
  }
}
