// A telescope mount; text. One field in a large global struct, amid encoder samples, clocks and coordinates.
#include "suite.h"

enum motion { PARKED = 10, UNHOMED = 20, STOPPED = 30, SLEWING = 40, TRACKING = 50, GUIDING = 60 };

struct axis {
  double target, position;
  int32_t encoder[128];
  int16_t periodic_error[512];
};

struct mount {
  char site[32];
  double latitude, longitude;
  struct axis ra;
  uint64_t sidereal_ns;
  uint32_t ticks;
  uint16_t motion;
  uint16_t supply_mv;
  struct axis dec;
  char last_command[48];
  float horizon[360];
} g_mount;

static const struct {
  uint16_t from;
  char command[3];
  uint16_t to;
} kTransitions[] = {
    {PARKED, "hU", UNHOMED},   {UNHOMED, "hF", STOPPED},  {UNHOMED, "hP", PARKED},   {STOPPED, "hP", PARKED},
    {STOPPED, "MS", SLEWING},  {STOPPED, "Te", TRACKING}, {SLEWING, "Q", STOPPED},   {SLEWING, "D", TRACKING},
    {TRACKING, "MS", SLEWING}, {TRACKING, "Q", STOPPED},  {TRACKING, "Ge", GUIDING}, {GUIDING, "Mg", GUIDING},
    {GUIDING, "Gd", TRACKING}, {GUIDING, "Q", STOPPED},
};

static void SampleSensors(void) {
  uint64_t jitter = nonce();
  size_t slot = g_mount.ticks++ % COUNT(g_mount.ra.encoder);
  g_mount.sidereal_ns = now_ns() * 1.0027379;
  g_mount.ra.encoder[slot] = jitter & 0xfff;
  g_mount.dec.encoder[slot] = jitter >> 12 & 0xfff;
  g_mount.supply_mv = 12000 + (jitter >> 56);
  if (g_mount.motion >= TRACKING) {
    g_mount.ra.position = g_mount.ra.target + g_mount.ra.encoder[slot] * 1e-7;
    g_mount.dec.position = g_mount.dec.target + g_mount.dec.encoder[slot] * 1e-7;
  }
}

// A command has the form ":Sr 5.59#".
static bool Execute(char *text) {
  char *end = strchr(text, '#');
  if (*text++ != ':' || end == NULL)
    return false;
  *end = '\0';
  const char *argument = split_word(text);
  if (!strcmp(text, "Sr") || !strcmp(text, "Sd")) {
    if (g_mount.motion == SLEWING)
      return false;
    (text[1] == 'r' ? &g_mount.ra : &g_mount.dec)->target = strtod(argument, NULL);
    return true;
  }
  for (size_t i = 0; i < COUNT(kTransitions); ++i) {
    if (kTransitions[i].from == g_mount.motion && !strcmp(kTransitions[i].command, text)) {
      g_mount.motion = kTransitions[i].to;
      return true;
    }
  }
  return !strcmp(text, "GR");
}

static void RunSession(int client) {
  g_mount = (struct mount){.site = "Backyard", .latitude = 48.2, .longitude = 16.4, .motion = PARKED};
  for (;;) {
    char text[64];
    TRUTH("%s",
          NAME(g_mount.motion / 10 - 1, "parked", "unhomed", "stopped", "slewing", "tracking", "guiding"));
    if (!receive_line(client, text, sizeof text))
      return;
    copy_text(g_mount.last_command, sizeof g_mount.last_command, text);
    bool accepted = Execute(text);
    SampleSensors();
    say(client, "%s %.6g %.6g#\n", accepted ? "ACK" : "NAK", g_mount.ra.position, g_mount.dec.position);
  }
}

int main(void) {
  int listener = open_listener();
  for (;;) {
    int client = next_client(listener);
    RunSession(client);
    close(client);
  }
}
