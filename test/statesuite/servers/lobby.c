// A game lobby; text. A nickname, a room pointer and bit-fields in a global table of players, with no noise.
#include "suite.h"

#define MAX_PLAYERS 16

static const struct room {
  const char *title;
  bool ranked; // A ranked match cannot be resigned.
} rooms[] = {{"casual", false}, {"ranked", true}};

static struct player {
  int sock;
  char nick[24];
  const struct room *room;
  unsigned ready : 1, playing : 1;
} players[MAX_PLAYERS];

static int cmd_nick(struct player *p, const char *arg) {
  if (!*arg || p->room)
    return 432;
  copy_text(p->nick, sizeof p->nick, arg);
  return 200;
}

static int cmd_join(struct player *p, const char *arg) {
  if (!p->nick[0] || p->room)
    return p->room ? 443 : 451;
  for (size_t i = 0; i < COUNT(rooms); i++)
    if (is(arg, rooms[i].title))
      p->room = &rooms[i];
  return p->room ? 210 : 403;
}

static int cmd_ready(struct player *p, const char *arg) {
  if (!p->room || p->playing)
    return 442;
  p->ready = !is(arg, "no");
  return 220;
}

static int cmd_start(struct player *p, const char *arg) {
  (void)arg;
  if (!p->ready)
    return 425;
  p->ready = 0;
  p->playing = 1;
  return 230;
}

static int cmd_move(struct player *p, const char *arg) {
  if (!p->playing)
    return 426;
  if (is(arg, "resign") && p->room->ranked)
    return 482;
  if (is(arg, "resign") || strchr(arg, '#'))
    p->playing = 0;
  return p->playing ? 240 : 250;
}

static int cmd_part(struct player *p, const char *arg) {
  (void)arg;
  if (!p->room || p->playing)
    return 442;
  p->room = NULL;
  p->ready = 0;
  return 260;
}

static const struct command {
  const char *verb;
  int (*run)(struct player *, const char *);
} commands[] = {{"/nick", cmd_nick},   {"/join", cmd_join}, {"/ready", cmd_ready},
                {"/start", cmd_start}, {"/move", cmd_move}, {"/part", cmd_part}};

static bool player_input(struct player *p) {
  char line[128];
  TRUTH("%s%s", p->room ? p->room->title : NAME(p->nick[0] != 0, "nameless", "hall"),
        p->playing ? ", playing" : NAME(p->ready, "", ", ready"));
  if (!receive_line(p->sock, line, sizeof line))
    return false;
  const char *arg = split_word(line);
  int code = 421;
  for (const struct command *c = commands; c < commands + COUNT(commands); c++)
    if (is(line, c->verb))
      code = c->run(p, arg);
  say(p->sock, "%d %s\n", code, p->nick[0] ? p->nick : "*");
  return true;
}

int main(void) {
  for (int listener = open_listener();;) {
    int sock = next_client(listener);
    struct player *p = &players[sock % MAX_PLAYERS];
    *p = (struct player){.sock = sock};
    while (player_input(p))
      continue;
    close(sock);
  }
}
