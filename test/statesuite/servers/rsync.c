// Heap; text. A plain int and a module pointer that may be NULL, with a challenge, counters and a clock.
#include "suite.h"

enum { VERSION, MODULE, PASSWORD, ARGUMENTS, TRANSFER };

static const struct module {
  const char *name, *secret;
  bool writable;
} modules[] = {{"pub", NULL, false}, {"backup", "bo kiwi", true}};

struct daemon {
  int fd, file;
  const struct module *module;
  uint64_t challenge, last_io;
  size_t total_read;
  int step;
  unsigned files;
  char line[200];
};

static void select_module(struct daemon *d) {
  if (is(d->line, "#list"))
    return say(d->fd, "pub\nbackup\n");
  for (size_t i = 0; i < COUNT(modules); i++)
    if (is(d->line, modules[i].name))
      d->module = &modules[i];
  if (!d->module)
    return say(d->fd, "@ERROR: unknown module\n");
  d->step = d->module->secret ? PASSWORD : ARGUMENTS;
  if (d->step == ARGUMENTS)
    return say(d->fd, "@RSYNCD: OK\n");
  d->challenge = nonce();
  say(d->fd, "@RSYNCD: AUTHREQD %jx\n", (uintmax_t)d->challenge);
}

static void leave_module(struct daemon *d, const char *reply) {
  d->module = NULL;
  d->step = MODULE;
  say(d->fd, "%s\n", reply);
}

static void transfer(struct daemon *d) {
  char *data = split_word(d->line);
  if (is(d->line, "done"))
    return leave_module(d, "@RSYNCD: EXIT");
  if (is(d->line, "put") && d->module->writable)
    dprintf(d->file, "%s", data);
  else if (!is(d->line, "get"))
    return say(d->fd, "@ERROR: not allowed\n");
  say(d->fd, "file %u\n", ++d->files);
}

static void handle(struct daemon *d) {
  switch (d->step) {
  case VERSION:
    if (strncmp(d->line, "@RSYNCD: 3", 10))
      return say(d->fd, "@ERROR: protocol startup error\n");
    d->step = MODULE;
    return;
  case MODULE:
    return select_module(d);
  case PASSWORD:
    if (strcmp(d->line, d->module->secret))
      return leave_module(d, "@ERROR: auth failed");
    d->step = ARGUMENTS;
    return say(d->fd, "@RSYNCD: OK\n");
  case ARGUMENTS:
    if (is(d->line, "."))
      d->step = TRANSFER;
    return;
  case TRANSFER:
    return transfer(d);
  }
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct daemon *d = calloc(1, sizeof *d);
    require(d && (d->file = open("/dev/null", O_WRONLY)) >= 0, "opening the store");
    d->fd = fd;
    say(fd, "@RSYNCD: 31.0\n");
    for (;;) {
      TRUTH("%s %s", NAME(d->step, "version", "module", "password", "arguments", "transfer"),
            d->module ? d->module->name : "-");
      size_t size = receive_line(fd, d->line, sizeof d->line);
      if (!size)
        break;
      d->total_read += size;
      d->last_io = now_ns();
      handle(d);
    }
    close(d->file);
    close(fd);
    free(d);
  }
}
