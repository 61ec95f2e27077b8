// One enum in a heap struct of 64 KiB; binary. A block cache, a log of commands, counters and a clock.
#include "suite.h"

enum { TEST_READY = 0, REWIND = 1, READ = 8, WRITE = 10, FILEMARK = 16, RESERVE = 22, RELEASE, LOAD = 27 };
enum { GOOD = 0, NOT_READY = 2, ILLEGAL = 5, BLANK = 8, CONFLICT = 24 };
enum { BLOCK = 512, BLOCKS = 120, LOG = 256 };
enum position { UNRESERVED, EMPTY, AT_START, READING, WRITING, AT_END };

struct drive {
  int fd, medium;
  uint8_t cache[BLOCKS][BLOCK];
  unsigned blocks_written, blocks_read;
  enum position position;
  unsigned logged;
  struct {
    uint64_t at;
    uint32_t size;
    uint8_t opcode, status;
  } log[LOG];
};

static uint8_t write_block(struct drive *d, const uint8_t *data, size_t size) {
  if (!size || d->position == READING)
    return ILLEGAL;
  uint8_t *block = d->cache[d->blocks_written++ % BLOCKS];
  memcpy(block, data, size);
  memset(block + size, 0, BLOCK - size);
  require(write(d->medium, block, BLOCK) == BLOCK, "writing a block");
  d->position = WRITING;
  return GOOD;
}

static uint8_t execute(struct drive *d, const uint8_t *in, size_t size) {
  if (d->position == UNRESERVED) {
    if (in[0] != RESERVE)
      return CONFLICT;
    d->position = EMPTY;
    return GOOD;
  }
  if (d->position == EMPTY) {
    if (in[0] == RELEASE)
      d->position = UNRESERVED;
    else if (in[0] == LOAD && size >= 2 && in[1] & 1)
      d->position = AT_START;
    else
      return NOT_READY;
    return GOOD;
  }
  switch (in[0]) {
  case TEST_READY:
    return GOOD;
  case WRITE:
    return write_block(d, in + 1, size - 1);
  case READ:
    if (d->position == WRITING || d->position == AT_END)
      return BLANK;
    d->blocks_read++;
    d->position = READING;
    return GOOD;
  case FILEMARK:
    if (d->position != WRITING)
      return ILLEGAL;
    d->position = AT_END;
    return GOOD;
  case REWIND:
  case LOAD:
    // A file must be closed by its mark first.
    if (d->position == WRITING)
      return ILLEGAL;
    d->position = in[0] == LOAD && size >= 2 && !(in[1] & 1) ? EMPTY : AT_START;
    return GOOD;
  }
  return ILLEGAL;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct drive *d = calloc(1, sizeof *d);
    require(d && (d->medium = open("/dev/null", O_WRONLY)) >= 0, "opening the drive");
    d->fd = fd;
    for (;;) {
      TRUTH("%s",
            NAME(d->position, "unreserved", "empty", "at the start", "reading", "writing", "at the end"));
      uint8_t in[1 + BLOCK];
      size_t size = receive(fd, in, sizeof in);
      if (!size)
        break;
      uint8_t status = execute(d, in, size);
      unsigned slot = d->logged++ % LOG;
      d->log[slot].at = now_ns();
      d->log[slot].size = size;
      d->log[slot].opcode = in[0];
      d->log[slot].status = status;
      transmit(d->fd, &status, 1);
    }
    close(d->medium);
    close(fd);
    free(d);
  }
}
