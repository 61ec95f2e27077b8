// Thread-locals; text. Names that may be empty and a bool, with a nonce, counters and the last request.
#include "suite.h"

// A client says who it is, and may then hold one lock, shared or exclusive.
static __thread char owner[32], resource[48];
static __thread bool exclusive;

static __thread int peer;
static __thread uint64_t token, renewed_at;
static __thread unsigned requests, grants;
static __thread char request[200];

static void grant(const char *word) {
  token = nonce();
  renewed_at = now_ns();
  grants++;
  say(peer, "%s %s %016jx\n", word, resource, (uintmax_t)token);
}

static void release(void) {
  resource[0] = '\0';
  exclusive = false;
}

static void with_lock(const char *verb) {
  if (is(verb, "renew")) {
    grant("RENEWED");
  } else if (is(verb, "upgrade") && !exclusive) {
    exclusive = true;
    grant("GRANTED");
  } else if (is(verb, "downgrade") && exclusive) {
    exclusive = false;
    grant("GRANTED");
  } else if (is(verb, "unlock")) {
    say(peer, "RELEASED %s after %ju ns\n", resource, (uintmax_t)(now_ns() - renewed_at));
    release();
  } else {
    say(peer, "ERROR not while holding %s\n", resource);
  }
}

static void handle(void) {
  char *name = split_word(request), *mode = split_word(name);
  if (is(request, "stats")) {
    say(peer, "STATS %u requests, %u grants\n", requests, grants);
  } else if (is(request, "hello") && *name && !*owner) {
    copy_text(owner, sizeof owner, name);
    say(peer, "WELCOME %s\n", owner);
  } else if (!*owner) {
    say(peer, "ERROR say hello\n");
  } else if (is(request, "logout")) {
    release();
    owner[0] = '\0';
    say(peer, "BYE\n");
  } else if (*resource) {
    with_lock(request);
  } else if (is(request, "lock") && *name) {
    copy_text(resource, sizeof resource, name);
    exclusive = is(mode, "write");
    grant("GRANTED");
  } else {
    say(peer, "ERROR no lock is held\n");
  }
}

static void *serve(void *argument) {
  peer = (intptr_t)argument;
  for (;;) {
    TRUTH("%s", !*owner ? "anonymous" : !*resource ? "named" : exclusive ? "exclusive" : "shared");
    if (!receive_line(peer, request, sizeof request))
      break;
    requests++;
    handle();
  }
  close(peer);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, (void *)(intptr_t)next_client(listener)), "pthread_create");
    pthread_detach(thread);
  }
}
