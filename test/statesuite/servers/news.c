// Stack; text. A group pointer that may be NULL and two bools, with counters, clocks and the last reply.
#include "suite.h"

struct group {
  const char *name, *description;
};

static const struct group groups[] = {
    {"comp.lang.c", "The C language"}, {"rec.cycling", "Bicycles"}, {"sci.space", "Spaceflight"}};

struct reader {
  int fd, spool;
  const struct group *group;
  bool may_post, in_article;
  unsigned articles_read, articles_posted;
  uint64_t connected_at, active_at, bytes_in;
  char reply[128];
};

static void reply(struct reader *r, int code, const char *text) {
  snprintf(r->reply, sizeof r->reply, "%d %.100s\r\n", code, text);
  transmit(r->fd, r->reply, strlen(r->reply));
}

static void select_group(struct reader *r, const char *name) {
  for (size_t i = 0; i < COUNT(groups); i++)
    if (is(name, groups[i].name)) {
      r->group = &groups[i];
      return reply(r, 211, name);
    }
  reply(r, 411, "No such newsgroup");
}

static void article_line(struct reader *r, const char *line) {
  if (strcmp(line, ".") != 0) {
    dprintf(r->spool, "%s\n", line + (*line == '.'));
    return;
  }
  r->in_article = false;
  r->articles_posted++;
  reply(r, 240, "Article received");
}

static void command(struct reader *r, char *line) {
  char *rest = split_word(line);
  if (is(line, "GROUP")) {
    select_group(r, rest);
  } else if (is(line, "ARTICLE") && r->group) {
    r->articles_read++;
    reply(r, 220, "1 <charter@localhost>");
    say(r->fd, "Newsgroups: %s\r\n\r\n%s\r\n.\r\n", r->group->name, r->group->description);
  } else if (is(line, "ARTICLE")) {
    reply(r, 412, "No newsgroup selected");
  } else if (is(line, "AUTHINFO") && r->may_post) {
    reply(r, 502, "Already authenticated");
  } else if (is(line, "AUTHINFO")) {
    r->may_post = strcmp(rest, "ida quill") == 0;
    reply(r, r->may_post ? 281 : 481, r->may_post ? "Accepted" : "Rejected");
  } else if (is(line, "POST") && r->may_post) {
    r->in_article = true;
    reply(r, 340, "Send the article");
  } else if (is(line, "POST")) {
    reply(r, 480, "Authentication required");
  } else if (is(line, "HELP")) {
    reply(r, 100, "Commands\r\nGROUP ARTICLE AUTHINFO POST HELP\r\n.");
  } else {
    reply(r, 500, "Unknown command");
  }
}

static void serve(int fd, int spool) {
  struct reader r = {.fd = fd, .spool = spool, .connected_at = now_ns()};
  reply(&r, 200, "News service ready");
  for (char line[512];;) {
    TRUTH("%s%s", NAME(r.may_post + r.in_article, "guest", "member", "posting"),
          r.group ? ", in a group" : "");
    size_t size = receive_line(fd, line, sizeof line);
    if (!size)
      break;
    r.bytes_in += size;
    r.active_at = now_ns();
    if (r.in_article)
      article_line(&r, line);
    else
      command(&r, line);
  }
  close(fd);
}

int main(void) {
  int spool = open("/dev/null", O_WRONLY);
  require(spool >= 0, "opening the spool");
  for (int listener = open_listener();;)
    serve(next_client(listener), spool);
}
