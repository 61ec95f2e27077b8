// The old pipes and socket pairs between the server's threads and processes. The loop keeps them open when
// the server closes them, so the other end would never notice. Instead it counts the server's descriptors for
// each end. When one end has none left, those for the other are made to lead to a new channel that has ended.
#ifdef __x86_64__
#include "private.h"

// All processes share this. An end's number is its index plus 1.
static struct channels {
  size_t count;
  bool changed;
  struct end {
    // The inode of this end and of the other, each doubled, plus 1 for the end of a pipe that is written to.
    uint64_t key, other;
    // How many descriptors lead to it, at first and now.
    int first_count, count;
    bool orphaned;
  } ends[1024];
} * channels;

#define EACH_END(e) for (struct end *e = channels->ends; e < channels->ends + channels->count; e++)

void swk_channels_prepare(void) {
  channels = swk_common_pages(sizeof *channels, offsetof(struct channels, ends));
}

static uint64_t partner_of(ino_t inode) {
  for (const struct swk_pair *p = swk->pairs; p < swk->pairs + MIN(swk->live.pair_count, SWK_MAX_PAIRS); p++)
    if (p->first == inode || p->second == inode)
      return p->first ^ p->second ^ inode;
  return 0;
}

// Counts an old descriptor with the given status flags. Returns the number of its end, or 0 if it is no
// channel.
uint16_t swk_channel_end(const struct stat *status, int flags) {
  bool pipe = S_ISFIFO(status->st_mode) && (flags & O_ACCMODE) != O_RDWR;
  uint64_t key = 2 * status->st_ino + (pipe && (flags & O_ACCMODE) == O_WRONLY);
  uint64_t other = pipe ? key ^ 1 : S_ISSOCK(status->st_mode) ? 2 * partner_of(status->st_ino) : 0;
  struct end *end = channels->ends;
  while (end < channels->ends + channels->count && (end->key != key || end->other != other))
    end++;
  if (!other || end == channels->ends + COUNT(channels->ends))
    return 0;
  if (end == channels->ends + channels->count)
    channels->ends[channels->count++] = (struct end){.key = key, .other = other};
  end->count = ++end->first_count;
  return end - channels->ends + 1;
}

// Notes that the server has gained or lost a descriptor for an end.
void swk_channel_count(uint16_t number, int change) {
  if (!number)
    return;
  struct end *end = &channels->ends[number - 1];
  channels->changed = true;
  if (end->count += change)
    return;
  EACH_END(e)
  if (e->key == end->other && e->other == end->key && e->count) {
    e->orphaned = swk_common->disturbed = true;
    swk_common->orphans++;
    swk_stir();
  }
}

static void cut_off(int fd, const struct swk_descriptor *d, bool writes) {
  int ends[2];
  if (d->kind == KIND_PIPE ? RAW(pipe2, P(ends), 0) : RAW(socketpair, AF_UNIX, SOCK_STREAM, 0, P(ends)))
    swk_spoil("has no descriptor to spare");
  RAW(close, ends[!writes]);
  ino_t inode = swk_old_inode(d->origin);
  swk_descriptor_replace(fd, ends[writes]);
  for (int set = 0; set < DESCRIPTORS; set++) {
    const struct epoll_event *event =
        swk_descriptor(set)->kind == KIND_EPOLL ? swk_epoll_interest(set, fd, inode) : NULL;
    if (event)
      RAW(epoll_ctl, set, EPOLL_CTL_ADD, fd, P(event));
  }
}

// Cuts off this process's orphaned ends, once all has been read from them. A datagram socket never sees an
// end.
void swk_channels_settle(void) {
  if (swk_inplace->orphans == swk_common->orphans)
    return;
  bool done = true;
  for (int fd = 0; fd < DESCRIPTORS; fd++) {
    const struct swk_descriptor *d = swk_descriptor(fd);
    if (!d->end || !channels->ends[d->end - 1].orphaned || d->kind == KIND_DATAGRAM)
      continue;
    int unread = 0, writes = channels->ends[d->end - 1].key & 1;
    if (!writes)
      RAW(ioctl, fd, FIONREAD, P(&unread));
    if (!unread)
      cut_off(fd, d, writes);
    done &= !unread;
  }
  if (done)
    swk_inplace->orphans = swk_common->orphans;
}

void swk_channels_restore(void) {
  for (struct end *e = channels->ends; channels->changed && e < channels->ends + channels->count; e++)
    *e = (struct end){e->key, e->other, e->first_count, e->first_count, false};
  channels->changed = false;
  swk_common->orphans = 0;
}
#endif
