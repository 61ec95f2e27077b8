// A voting booth that always gives the same reply; text. A name, a pointer and flags in thread-locals.
#include "suite.h"

struct candidate {
  const char *name;
  unsigned votes;
};

static struct candidate candidates[] = {{"amber", 0}, {"birch", 0}, {"coral", 0}};
static pthread_mutex_t box_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t audit_chain;

// Each booth is a thread.
static _Thread_local char voter[24];
static _Thread_local struct candidate *choice;
static _Thread_local bool reviewing, voted, challenged;
static _Thread_local uint64_t last_touch, blinding;
static _Thread_local unsigned touches;

static void clear_booth(void) {
  voter[0] = '\0';
  choice = NULL;
  reviewing = voted = challenged = false;
}

static void mark(const char *name) {
  for (size_t i = 0; i < COUNT(candidates); i++)
    if (is(name, candidates[i].name))
      choice = &candidates[i];
}

static void cast(void) {
  pthread_mutex_lock(&box_lock);
  choice->votes++;
  audit_chain = audit_chain * 31 + (blinding ^ last_touch ^ touches);
  pthread_mutex_unlock(&box_lock);
  clear_booth();
  voted = true;
}

static void press(const char *key, const char *value) {
  if (voted) {
    // A second attempt locks the booth until a clerk comes.
    if (is(key, "CLERK") && is(value, "7341"))
      clear_booth();
    else if (is(key, "CAST"))
      challenged = true;
    else if (is(key, "LEAVE") && !challenged)
      clear_booth();
  } else if (is(key, "LEAVE")) {
    clear_booth();
  } else if (!voter[0]) {
    if (is(key, "VOTER"))
      copy_text(voter, sizeof voter, value);
  } else if (reviewing) {
    if (is(key, "CAST"))
      cast();
    else if (is(key, "BACK"))
      reviewing = false;
  } else if (is(key, "MARK")) {
    mark(value);
  } else if (is(key, "ERASE")) {
    choice = NULL;
  } else if (is(key, "REVIEW")) {
    reviewing = choice != NULL;
  }
}

static void *booth(void *argument) {
  int fd = (intptr_t)argument;
  for (char line[96];;) {
    TRUTH("%s", challenged  ? "locked"
                : voted     ? "voted"
                : reviewing ? "reviewing"
                : choice    ? "marked"
                : voter[0]  ? "blank"
                            : "vacant");
    if (!receive_line(fd, line, sizeof line))
      break;
    touches++;
    last_touch = now_ns();
    blinding = nonce();
    press(line, split_word(line));
    // Whoever listens in is to learn nothing from the reply.
    say(fd, "NOTED\n");
  }
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    intptr_t fd = next_client(listener);
    require(!pthread_create(&thread, NULL, booth, (void *)fd), "pthread_create");
    pthread_detach(thread);
  }
}
