// One int in a global struct of 40 KiB; text. A spool ring, a ring of past requests, counters and clocks.
#include "suite.h"

#define IDLE 0
#define JOB_OPEN 1
#define RECEIVING 2
#define HELD 3
#define PRINTING 4
#define OFFLINE 5

struct event {
  uint64_t at;
  char request[56];
};

static struct printer {
  int fd, engine;
  // What was sent to be printed, kept for diagnosis. New text overwrites the oldest.
  char spool[32 << 10];
  size_t spooled;
  uint32_t job_id, checksum;
  int mode;
  uint32_t lines, pages;
  uint64_t job_started_at;
  struct event history[128];
  unsigned events;
} printer;

static const char *const modes[] = {"idle", "job open", "receiving", "held", "printing", "offline"};

static void remember(struct printer *p, const char *line) {
  struct event *event = &p->history[p->events++ % COUNT(p->history)];
  event->at = now_ns();
  copy_text(event->request, sizeof event->request, line);
}

static void spool(struct printer *p, const char *text) {
  for (const char *c = text; *c; c++) {
    p->spool[p->spooled++ % sizeof p->spool] = *c;
    p->checksum = p->checksum * 31 + (unsigned char)*c;
  }
  p->lines++;
  dprintf(p->engine, "%s\n", text);
}

static void change(struct printer *p, bool allowed, int mode) {
  if (!allowed)
    return say(p->fd, "REFUSED while %s\r\n", modes[p->mode]);
  p->mode = mode;
  say(p->fd, "OK job %u\r\n", p->job_id);
}

static void open_job(struct printer *p, const char *title) {
  if (!*title)
    return say(p->fd, "ERROR a job needs a title\r\n");
  if (p->mode == IDLE) {
    p->job_id++;
    p->job_started_at = now_ns();
    p->checksum = p->lines = 0;
    dprintf(p->engine, "job %u: %s\n", p->job_id, title);
  }
  change(p, p->mode == IDLE, JOB_OPEN);
}

// Between DATA and a lone full stop, every line is text to print.
static void take_text(struct printer *p, const char *line) {
  if (strcmp(line, ".") == 0)
    return change(p, true, HELD);
  spool(p, line);
  say(p->fd, "MORE %08x\r\n", p->checksum);
}

static void command(struct printer *p, char *line) {
  const char *argument = split_word(line);
  if (is(line, "STATUS")) {
    say(p->fd, "INFO %s, %u pages so far\r\n", modes[p->mode], p->pages);
  } else if (is(line, "JOB")) {
    open_job(p, argument);
  } else if (is(line, "DATA")) {
    change(p, p->mode == JOB_OPEN || p->mode == HELD, RECEIVING);
  } else if (is(line, "PRINT")) {
    change(p, p->mode == HELD, PRINTING);
  } else if (is(line, "HOLD")) {
    change(p, p->mode == PRINTING, HELD);
  } else if (is(line, "EJECT")) {
    if (p->mode == PRINTING)
      p->pages += 1 + p->lines / 60;
    change(p, p->mode == PRINTING, IDLE);
  } else if (is(line, "CANCEL")) {
    change(p, p->mode != IDLE && p->mode != OFFLINE, IDLE);
  } else if (is(line, "OFFLINE")) {
    change(p, p->mode == IDLE, OFFLINE);
  } else if (is(line, "ONLINE")) {
    change(p, p->mode == OFFLINE, IDLE);
  } else {
    say(p->fd, "ERROR unknown command\r\n");
  }
}

static void serve(struct printer *p, int fd) {
  p->fd = fd;
  p->mode = IDLE;
  say(fd, "READY\r\n");
  for (char line[256];;) {
    TRUTH("%s", modes[p->mode]);
    if (!receive_line(fd, line, sizeof line))
      break;
    remember(p, line);
    if (p->mode == RECEIVING)
      take_text(p, line);
    else
      command(p, line);
  }
  close(fd);
}

int main(void) {
  require((printer.engine = open("/dev/null", O_WRONLY)) >= 0, "opening the engine");
  for (int listener = open_listener();;)
    serve(&printer, next_client(listener));
}
