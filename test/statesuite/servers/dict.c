// A DICT server; text. Option bits in a client on the heap, among timings, a message ID and the last query.
#include "suite.h"

#define F_MIME 0x01
#define F_SASL 0x10
#define F_MEMBER 0x20

typedef struct {
  char msgid[40], query[64], input[200];
  int sock;
  unsigned flags;
  unsigned long comparisons, requests;
  uint64_t connected;
} client_t;

static const struct {
  const char *word, *text;
  unsigned needs;
} entries[] = {{"ash", "a tree of the olive family", 0},
               {"elm", "a tree with toothed leaves", 0},
               {"yew", "a tree with red arils", F_MEMBER}};

static const char *do_define(client_t *c, char *args) {
  copy_text(c->query, sizeof c->query, split_word(args));
  if (!is(args, "*") && !is(args, "trees"))
    return "550 invalid database";
  for (size_t i = 0; i < COUNT(entries); i++) {
    c->comparisons++;
    if (!is(c->query, entries[i].word) || entries[i].needs & ~c->flags)
      continue;
    say(c->sock, "150 1 found\r\n151 %s trees\r\n%s%s\r\n.\r\n250 ok\r\n", entries[i].word,
        c->flags & F_MIME ? "Content-Type: text/plain\r\n\r\n" : "", entries[i].text);
    return NULL;
  }
  return "552 no match";
}

static const char *do_option(client_t *c, char *args) {
  if (!is(args, "MIME"))
    return "501 unknown option";
  c->flags |= F_MIME;
  return "250 ok";
}

static const char *do_saslauth(client_t *c, char *args) {
  if (c->flags & F_MEMBER || !is(args, "PLAIN"))
    return c->flags & F_MEMBER ? "503 already authenticated" : "532 unknown mechanism";
  c->flags |= F_SASL;
  return "330 send response";
}

static const char *do_saslresp(client_t *c, char *args) {
  if (!(c->flags & F_SASL))
    return "503 no exchange in progress";
  c->flags &= ~F_SASL;
  if (strcmp(args, "AGFsAG9haw=="))
    return "531 access denied";
  c->flags |= F_MEMBER;
  return "230 authenticated";
}

static const char *do_status(client_t *c, char *args) {
  if (*args)
    return "501 no parameters expected";
  say(c->sock, "210 %lu requests, %lu comparisons, %.3fr\r\n", c->requests, c->comparisons,
      (now_ns() - c->connected) / 1e9);
  return NULL;
}

// A handler returns its status line, or NULL if it has replied itself.
static const struct {
  const char *verb;
  const char *(*run)(client_t *, char *);
} commands[] = {{"DEFINE", do_define},
                {"OPTION", do_option},
                {"SASLAUTH", do_saslauth},
                {"SASLRESP", do_saslresp},
                {"STATUS", do_status}};

static void converse(client_t *c) {
  snprintf(c->msgid, sizeof c->msgid, "<%jx@localhost>", (uintmax_t)nonce());
  say(c->sock, "220 dictd <mime.sasl> %s\r\n", c->msgid);
  for (;; c->requests++) {
    TRUTH("%s%s", NAME(c->flags >> 4, "guest", "challenged", "member"), c->flags & F_MIME ? ", mime" : "");
    if (!receive_line(c->sock, c->input, sizeof c->input) || is(c->input, "QUIT"))
      return;
    char *args = split_word(c->input);
    const char *status = "500 unknown command";
    for (size_t i = 0; i < COUNT(commands); i++)
      if (is(c->input, commands[i].verb))
        status = commands[i].run(c, args);
    if (status)
      say(c->sock, "%s\r\n", status);
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int sock = next_client(listener);
    client_t *c = malloc(sizeof *c);
    require(c, "malloc");
    *c = (client_t){.sock = sock, .connected = now_ns()};
    converse(c);
    close(sock);
    free(c);
  }
}
