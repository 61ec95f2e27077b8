// Thread-locals; text. Names that may be empty, with a ping's token, clocks, counters and the last reply.
#include "suite.h"

// A client is registered once it has both a nick and a user name.
static __thread char nick[16], user[16];
// It is in at most one channel, and is away while it has left a message.
static __thread char channel[32], away[64];

static __thread int client;
static __thread uint32_t ping_token;
static __thread uint64_t signed_on_at, spoke_at;
static __thread unsigned lines_in, lines_out, messages;
static __thread char output[256];

static void numeric(int code, const char *text) {
  snprintf(output, sizeof output, "%03d %s :%s\r\n", code, *nick ? nick : "*", text);
  lines_out++;
  transmit(client, output, strlen(output));
}

static void echo(const char *command, const char *text) {
  snprintf(output, sizeof output, "%s %s :%.128s\r\n", command, *nick ? nick : "*", text);
  lines_out++;
  transmit(client, output, strlen(output));
}

static bool registered(void) { return *nick && *user; }

static void welcome(void) {
  signed_on_at = now_ns();
  ping_token = nonce();
  numeric(1, "Welcome");
  say(client, "PING :%08x\r\n", ping_token);
}

static void on_nick(char *name) {
  split_word(name);
  if (!*name)
    return numeric(431, "No nickname given");
  bool was_registered = registered();
  copy_text(nick, sizeof nick, name);
  if (registered() && !was_registered)
    welcome();
  else
    echo("NICK", nick);
}

static void on_user(char *name) {
  split_word(name);
  if (registered())
    return numeric(462, "You may not register again");
  if (!*name)
    return numeric(461, "Not enough parameters");
  copy_text(user, sizeof user, name);
  if (registered())
    welcome();
  else
    echo("NOTICE", "Now choose a nickname");
}

static void on_join(char *name) {
  split_word(name);
  if (*name != '#')
    return numeric(403, "No such channel");
  if (*channel)
    return numeric(405, "You have joined too many channels");
  copy_text(channel, sizeof channel, name);
  echo("JOIN", channel);
}

static void on_part(void) {
  if (!*channel)
    return numeric(442, "You are not on a channel");
  echo("PART", channel);
  channel[0] = '\0';
}

static void on_message(const char *text) {
  if (!*channel)
    return numeric(404, "Cannot send to channel");
  if (!*text)
    return numeric(412, "No text to send");
  messages++;
  spoke_at = now_ns();
  echo("PRIVMSG", text);
}

static void handle(char *line) {
  char *rest = split_word(line);
  if (is(line, "PING")) {
    echo("PONG", rest);
  } else if (is(line, "NICK")) {
    on_nick(rest);
  } else if (is(line, "USER")) {
    on_user(rest);
  } else if (!registered()) {
    numeric(451, "You have not registered");
  } else if (is(line, "JOIN")) {
    on_join(rest);
  } else if (is(line, "PART")) {
    on_part();
  } else if (is(line, "PRIVMSG")) {
    on_message(rest);
  } else if (is(line, "AWAY")) {
    copy_text(away, sizeof away, rest);
    numeric(*away ? 306 : 305, *away ? "You are marked as away" : "You are back");
  } else if (is(line, "WHOIS") && *away) {
    numeric(301, away);
  } else if (is(line, "WHOIS")) {
    say(client, "317 %s :on since %ju, spoke at %ju; %u messages, %u lines in, %u out\r\n", nick,
        (uintmax_t)signed_on_at, (uintmax_t)spoke_at, messages, lines_in, lines_out);
  } else {
    numeric(421, "Unknown command");
  }
}

static void *serve(void *argument) {
  client = (intptr_t)argument;
  echo("NOTICE", "Please register");
  for (char line[256];;) {
    TRUTH("%s%s%s", NAME(!!*nick + 2 * !!*user, "new", "nick given", "user given", "registered"),
          *channel ? ", in a channel" : "", *away ? ", away" : "");
    if (!receive_line(client, line, sizeof line) || is(line, "QUIT"))
      break;
    lines_in++;
    handle(line);
  }
  close(client);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, (void *)(intptr_t)next_client(listener)), "pthread_create");
    pthread_detach(thread);
  }
}
