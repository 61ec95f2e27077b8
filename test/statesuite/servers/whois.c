// Stack; text. A word of option bits and a handle that may be empty, in a quiet referral whois server.
#include "suite.h"

#define OPT_HOLD 0x01
#define OPT_REGISTER 0x10

typedef struct {
  int sock;
  char area[40];
  unsigned options;
  char handle[32];
} client_t;

static const struct {
  const char *key, *owner;
} records[] = {{"example.net", "Example Networks"}, {"192.0.2.0", "TEST-NET-1"}, {"AS64496", "Example AS"}};

static void error(const client_t *c, int code, const char *text) {
  say(c->sock, "%%error %d %s\r\n", code, text);
}

static void done(const client_t *c) { say(c->sock, "%%ok\r\n"); }

// Between "-register on" and "-register off", each line is an attribute of the new object.
static void spool(client_t *c, const char *line) {
  if (is(line, "-register off")) {
    if (c->handle[0])
      say(c->sock, "%%register ID:%s.%s\r\n", c->handle, c->area);
    else
      error(c, 322, "Required attribute missing");
    c->options &= ~OPT_REGISTER;
    memset(c->handle, 0, sizeof c->handle);
  } else if (strncasecmp(line, "Handle:", 7) != 0) {
    strchr(line, ':') ? done(c) : error(c, 321, "Invalid attribute syntax");
  } else if (c->handle[0]) {
    error(c, 324, "Primary key not unique");
  } else {
    copy_text(c->handle, sizeof c->handle, line + 7);
    done(c);
  }
}

static void directive(client_t *c, char *name) {
  const char *value = split_word(name);
  if (is(name, "holdconnect") && is(value, "on"))
    c->options |= OPT_HOLD;
  else if (is(name, "holdconnect") && is(value, "off"))
    c->options &= ~OPT_HOLD;
  else if (is(name, "register") && is(value, "on"))
    c->options |= OPT_REGISTER;
  else if (is(name, "status"))
    return say(c->sock, "%%status holdconnect:%s\r\n", c->options & OPT_HOLD ? "on" : "off");
  else
    return error(c, 400, "Directive not available");
  done(c);
}

static void query(const client_t *c, const char *key) {
  for (size_t i = 0; i < COUNT(records); i++)
    if (is(key, records[i].key))
      return say(c->sock, "Owner: %s\r\n%%ok\r\n", records[i].owner);
  error(c, 230, "No objects found");
}

// Returns whether the connection stays open. Unless it is held, an answered query ends it.
static bool step(client_t *c) {
  char line[160];
  TRUTH("%s%s", c->options & OPT_REGISTER ? (c->handle[0] ? "handle given" : "registering") : "querying",
        c->options & OPT_HOLD ? ", held" : "");
  if (!receive_line(c->sock, line, sizeof line) || is(line, "-quit"))
    return false;
  if (c->options & OPT_REGISTER) {
    spool(c, line);
  } else if (line[0] == '-') {
    directive(c, line + 1);
  } else {
    query(c, line);
    return c->options & OPT_HOLD;
  }
  return true;
}

int main(void) {
  for (int listener = open_listener();;) {
    client_t c = {.sock = next_client(listener), .area = "example.net"};
    say(c.sock, "%%rwhois V-1.5 %s\r\n", c.area);
    while (step(&c))
      continue;
    close(c.sock);
  }
}
