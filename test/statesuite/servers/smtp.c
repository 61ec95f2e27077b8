// Stack; text. Stored names, a list of recipients, a checksum, and messages that get no reply.
#include "suite.h"

enum stage { CONNECTED, GREETED, HAS_SENDER, HAS_RECIPIENT, IN_DATA };

struct recipient {
  struct recipient *next;
  char address[64];
};

struct session {
  int fd;
  enum stage stage;
  bool extended;
  char client[48], sender[64];
  struct recipient *recipients;
  unsigned lines;
  // Of all that the client has sent, for the queue's IDs.
  uint32_t checksum;
  size_t bytes;
};

static void drop_envelope(struct session *s) {
  while (s->recipients) {
    struct recipient *first = s->recipients;
    s->recipients = first->next;
    free(first);
  }
  s->sender[0] = '\0';
  if (s->stage > GREETED)
    s->stage = GREETED;
}

// Returns the address in an argument such as TO:<anna@example.org>, or NULL.
static char *address_in(char *argument, const char *prefix) {
  size_t size = strlen(prefix);
  if (strncasecmp(argument, prefix, size) != 0)
    return NULL;
  char *address = argument + size, *end = strchr(address, '>');
  if (!end || end == address)
    return NULL;
  *end = '\0';
  return address;
}

static const char *greet(struct session *s, const char *client, bool extended) {
  if (!*client)
    return "501 Say who you are";
  drop_envelope(s);
  copy_text(s->client, sizeof s->client, client);
  s->extended = extended;
  s->stage = GREETED;
  return extended ? "250 Hello, with SIZE" : "250 Hello";
}

static const char *set_sender(struct session *s, char *argument) {
  if (s->stage != GREETED)
    return "503 Bad sequence of commands";
  if (strstr(argument, " SIZE=") && !s->extended)
    return "555 Parameters need EHLO";
  const char *address = address_in(argument, "FROM:<");
  if (!address)
    return "501 Bad sender";
  copy_text(s->sender, sizeof s->sender, address);
  s->stage = HAS_SENDER;
  return "250 Sender accepted";
}

static const char *add_recipient(struct session *s, char *argument) {
  if (s->stage < HAS_SENDER)
    return "503 Send MAIL first";
  const char *address = address_in(argument, "TO:<");
  if (!address)
    return "501 Bad recipient";
  struct recipient *recipient = malloc(sizeof *recipient);
  require(recipient, "malloc");
  copy_text(recipient->address, sizeof recipient->address, address);
  recipient->next = s->recipients;
  s->recipients = recipient;
  s->stage = HAS_RECIPIENT;
  return "250 Recipient accepted";
}

static const char *obey(struct session *s, const char *verb, char *argument) {
  if (is(verb, "HELO") || is(verb, "EHLO"))
    return greet(s, argument, is(verb, "EHLO"));
  if (is(verb, "MAIL"))
    return set_sender(s, argument);
  if (is(verb, "RCPT"))
    return add_recipient(s, argument);
  if (is(verb, "DATA")) {
    if (s->stage != HAS_RECIPIENT)
      return "503 Send RCPT first";
    s->stage = IN_DATA;
    return "354 End with a dot";
  }
  if (is(verb, "RSET")) {
    drop_envelope(s);
    return "250 Reset";
  }
  return is(verb, "NOOP") ? "250 Nothing done" : "500 Unknown command";
}

// Returns whether the conversation goes on.
static bool handle(struct session *s, char *line) {
  for (const char *c = line; *c; c++)
    s->checksum = s->checksum * 33 + (unsigned char)*c;
  if (s->stage == IN_DATA) {
    if (is(line, ".")) {
      say(s->fd, "250 Queued as %08x, from %s at %s\r\n", s->checksum, s->sender, s->client);
      drop_envelope(s);
    }
    return true;
  }
  char *argument = split_word(line);
  if (is(line, "QUIT")) {
    say(s->fd, "221 Goodbye after %u lines and %zu bytes\r\n", s->lines, s->bytes);
    return false;
  }
  say(s->fd, "%s\r\n", obey(s, line, argument));
  return true;
}

static void serve(int fd) {
  struct session session = {.fd = fd, .checksum = 5381};
  char line[512];
  say(fd, "220 Ready\r\n");
  do {
    TRUTH("%s%s", NAME(session.stage, "connected", "greeted", "has sender", "has recipient", "in data"),
          session.extended ? ", extended" : "");
    size_t size = receive_line(fd, line, sizeof line);
    if (!size)
      break;
    session.lines++;
    session.bytes += size;
  } while (handle(&session, line));
  drop_envelope(&session);
  close(fd);
}

int main(void) {
  for (int listener = open_listener();;)
    serve(next_client(listener));
}
