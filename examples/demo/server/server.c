// A small key-value store with transactions, which speaks lines over TCP. It has one bug.
//
//   LOGIN name secret      PUT key value      GET key      QUIT
//   BEGIN    COMMIT    ABORT    SAVE (set a savepoint)    UNDO (go back to it)
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PORT = 2200, SLOTS = 8, JOURNAL = 16, WORD = 16 };

struct entry {
  char key[WORD], value[WORD];
};

struct change {
  struct entry *entry;
  struct entry before;
};

struct session {
  char role[WORD];
  char mode[WORD];
  // The changes of the open transaction, oldest first.
  struct change *journal[JOURNAL];
  int changes;
  int savepoint;
};

static struct entry *store;

static int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

static void set(char word[WORD], const char *text) { snprintf(memset(word, 0, WORD), WORD, "%s", text); }

static struct entry *find(const char *key) {
  for (int i = 0; i < SLOTS; i++)
    if (is(store[i].key, key))
      return &store[i];
  return NULL;
}

static void drop_change(struct session *session, int revert) {
  struct change **last = &session->journal[--session->changes];
  if (revert)
    *(*last)->entry = (*last)->before;
  free(*last);
  *last = NULL;
}

static const char *put(struct session *session, const char *key, const char *value) {
  struct entry *entry = find(key);
  if (!entry && !(entry = find("")))
    return "ERR the store is full";
  if (is(session->mode, "transaction")) {
    if (session->changes == JOURNAL)
      return "ERR the journal is full";
    struct change *change = malloc(sizeof *change);
    *change = (struct change){entry, *entry};
    session->journal[session->changes++] = change;
  }
  set(entry->key, key);
  set(entry->value, value);
  return "OK";
}

static const char *undo(struct session *session) {
  if (!session->savepoint)
    return "ERR no savepoint";
  while (session->changes > session->savepoint)
    drop_change(session, 1);
  return session->journal[session->savepoint - 1]->entry->key;
}

static const char *in_transaction(struct session *session, const char *verb) {
  if (is(verb, "SAVE")) {
    session->savepoint = session->changes;
    return "OK";
  }
  if (is(verb, "UNDO"))
    return undo(session);
  if (is(verb, "ABORT")) {
    while (session->changes)
      drop_change(session, 1);
    session->savepoint = 0;
  } else if (is(verb, "COMMIT")) {
    // The bug: the savepoint outlives its transaction, and points past the next one's journal.
    while (session->changes)
      drop_change(session, 0);
  } else {
    return "ERR unknown command";
  }
  set(session->mode, "direct");
  return "OK";
}

static const char *answer(struct session *session, const char *line) {
  char verb[WORD] = "", first[WORD] = "", second[WORD] = "";
  int words = sscanf(line, "%15s %15s %15s", verb, first, second);
  if (is(verb, "QUIT"))
    return NULL;
  if (is(verb, "LOGIN")) {
    if (!is(first, "demo") || !is(second, "sesame")) {
      sleep(2);
      return "ERR wrong name or secret";
    }
    set(session->role, "member");
    return "OK";
  }
  if (!is(session->role, "member"))
    return "ERR log in first";
  if (is(verb, "PUT") && words == 3)
    return put(session, first, second);
  if (is(verb, "GET") && words == 2)
    return find(first) ? find(first)->value : "ERR no such key";
  if (is(session->mode, "transaction"))
    return in_transaction(session, verb);
  if (!is(verb, "BEGIN"))
    return "ERR unknown command";
  set(session->mode, "transaction");
  return "OK";
}

static void serve(int client) {
  struct session session = {.role = "guest", .mode = "direct"};
  FILE *in = fdopen(client, "r");
  char line[128];
  dprintf(client, "READY\r\n");
  for (const char *reply; fgets(line, sizeof line, in) && (reply = answer(&session, line));)
    dprintf(client, "%s\r\n", reply);
  while (session.changes)
    drop_change(&session, 1);
  fclose(in);
}

int main(void) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) {
    perror("listening");
    return 1;
  }
  store = calloc(SLOTS, sizeof *store);
  for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
    serve(client);
  return 1;
}
