// Stack; text. An enum and a name that may be empty, with a nonce, counters, a clock and the last reply.
#include "suite.h"

// The central system of a charging point for cars, after OCPP.
enum connector { UNREGISTERED, AVAILABLE, PLUGGED, CHARGING, FAULTED };

struct station {
  int fd;
  unsigned calls;
  time_t heartbeat;
  uint64_t transaction_id;
  enum connector connector;
  char id_tag[21];
  unsigned meter_reports;
  char reply[80];
};

static bool notify(struct station *s, const char *status) {
  if (is(status, "Faulted") || is(status, "Available")) {
    s->connector = is(status, "Faulted") ? FAULTED : AVAILABLE;
    s->id_tag[0] = '\0';
    return true;
  }
  if (!is(status, "Preparing") || s->connector != AVAILABLE)
    return false;
  s->connector = PLUGGED;
  return true;
}

static bool call(struct station *s, const char *action, const char *payload) {
  if (s->connector == UNREGISTERED) {
    if (!is(action, "BootNotification") || !*payload)
      return false;
    s->connector = AVAILABLE;
  } else if (is(action, "StatusNotification")) {
    return notify(s, payload);
  } else if (is(action, "Authorize") && s->connector <= PLUGGED && !strncmp(payload, "04", 2)) {
    copy_text(s->id_tag, sizeof s->id_tag, payload);
  } else if (is(action, "StartTransaction") && s->connector == PLUGGED && *s->id_tag) {
    s->connector = CHARGING;
    s->transaction_id = nonce();
  } else if (is(action, "MeterValues") && s->connector == CHARGING) {
    s->meter_reports++;
  } else if (is(action, "StopTransaction") && s->connector == CHARGING) {
    s->connector = PLUGGED;
    s->id_tag[0] = '\0';
  } else {
    return is(action, "Heartbeat");
  }
  return true;
}

static void answer(struct station *s, bool accepted) {
  s->heartbeat = time(NULL);
  snprintf(s->reply, sizeof s->reply, "%s call=%u transaction=%jx\n", accepted ? "Accepted" : "Rejected",
           ++s->calls, (uintmax_t)s->transaction_id);
  transmit(s->fd, s->reply, strlen(s->reply));
}

int main(void) {
  for (int listener = open_listener();;) {
    struct station s = {.fd = next_client(listener)};
    for (char line[128];;) {
      TRUTH("%s%s", NAME(s.connector, "unregistered", "available", "plugged", "charging", "faulted"),
            *s.id_tag ? ", authorized" : "");
      if (!receive_line(s.fd, line, sizeof line))
        break;
      char *payload = split_word(line);
      answer(&s, call(&s, line, payload));
    }
    close(s.fd);
  }
}
