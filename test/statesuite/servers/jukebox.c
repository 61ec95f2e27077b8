// One int in a global struct of 24 KiB; text. A decoder's ring, a ring of log lines, counters and clocks.
#include "suite.h"

// A music player daemon, with room for one song.
enum { LOCKED, EMPTY, STOPPED, PLAYING, PAUSED };

static struct player {
  int client, sink;
  int16_t pcm[8192];
  unsigned decoded;
  int mode;
  uint64_t started_at, last_command;
  unsigned logged;
  char log[64][128];
} player;

static void decode_chunk(struct player *p) {
  int16_t *chunk = p->pcm + p->decoded % COUNT(p->pcm);
  for (int i = 0; i < 256; i++)
    chunk[i] = (int16_t)(p->decoded++ * 601);
  require(write(p->sink, chunk, 256 * sizeof *chunk) > 0, "playing");
}

static const char *command(struct player *p, const char *verb, const char *argument) {
  if (is(verb, "ping"))
    return "OK";
  if (p->mode == LOCKED) {
    if (!is(verb, "password") || strcmp(argument, "lime"))
      return "ACK no permission";
    p->mode = EMPTY;
  } else if (is(verb, "status")) {
    return p->mode == PLAYING  ? "state: play\nOK"
           : p->mode == PAUSED ? "state: pause\nOK"
                               : "state: stop\nOK";
  } else if (is(verb, "add") && *argument && p->mode == EMPTY) {
    p->mode = STOPPED;
  } else if (is(verb, "clear")) {
    p->mode = EMPTY;
  } else if (is(verb, "play") && p->mode != EMPTY) {
    p->mode = PLAYING;
  } else if (is(verb, "pause") && p->mode >= PLAYING) {
    p->mode = p->mode == PLAYING ? PAUSED : PLAYING;
  } else if (is(verb, "stop") && p->mode != EMPTY) {
    p->mode = STOPPED;
  } else {
    return "ACK cannot do that now";
  }
  return "OK";
}

int main(void) {
  struct player *p = &player;
  require((p->sink = open("/dev/null", O_WRONLY)) >= 0, "opening the sound card");
  p->started_at = now_ns();
  for (int listener = open_listener();;) {
    p->client = next_client(listener);
    p->mode = LOCKED;
    say(p->client, "OK MPD 0.23\n");
    for (char line[96];;) {
      TRUTH("%s", NAME(p->mode, "locked", "empty", "stopped", "playing", "paused"));
      if (!receive_line(p->client, line, sizeof line) || is(line, "close"))
        break;
      p->last_command = now_ns();
      snprintf(p->log[p->logged++ % COUNT(p->log)], sizeof *p->log, "%jd %s", (intmax_t)time(NULL), line);
      char *argument = split_word(line);
      say(p->client, "%s\n", command(p, line, argument));
      if (p->mode == PLAYING)
        decode_chunk(p);
    }
    close(p->client);
  }
}
