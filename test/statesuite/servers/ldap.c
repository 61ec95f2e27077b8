// Thread-locals; binary. A name, a bool and a cursor that may be NULL, with a cookie, counters and clocks.
#include "suite.h"

// A request is a tag, a message id, and a body. A reply is a result code and the id.
enum {
  BIND = 0x60,
  UNBIND = 0x42,
  SEARCH = 0x63,
  MODIFY = 0x66,
  ABANDON = 0x50,
  START_TLS = 0x77,
  PAGE = 0x78
};
enum { SUCCESS, OPERATIONS_ERROR, PROTOCOL_ERROR, NEED_TLS = 13, BAD_CREDENTIALS = 49, NO_ACCESS, BUSY };

struct cursor {
  uint64_t cookie, opened_at;
};

static _Thread_local char bound_as[32];
static _Thread_local bool secure;
static _Thread_local struct cursor *search;
static _Thread_local uint64_t last_operation;
static _Thread_local unsigned operations, failures;
static _Thread_local uint8_t request[128];

static void end_search(void) {
  free(search);
  search = NULL;
}

static uint8_t perform(uint8_t tag, char *body) {
  switch (tag) {
  case START_TLS:
    if (secure || search)
      return OPERATIONS_ERROR;
    secure = true;
    return SUCCESS;
  case BIND:
    if (!secure)
      return NEED_TLS;
    end_search();
    bound_as[0] = '\0';
    if (strcmp(split_word(body), "fig") || strncmp(body, "cn=", 3))
      return BAD_CREDENTIALS;
    copy_text(bound_as, sizeof bound_as, body);
    return SUCCESS;
  case SEARCH:
    if (search)
      return BUSY;
    require((search = malloc(sizeof *search)), "malloc");
    *search = (struct cursor){nonce(), now_ns()};
    return SUCCESS;
  case PAGE:
    return search ? SUCCESS : OPERATIONS_ERROR;
  case ABANDON:
    end_search();
    return SUCCESS;
  case MODIFY:
    return *bound_as ? SUCCESS : NO_ACCESS;
  }
  return PROTOCOL_ERROR;
}

static void *serve(void *argument) {
  int fd = (intptr_t)argument;
  for (;;) {
    TRUTH("%s%s", *bound_as ? "bound" : secure ? "secure" : "plain", search ? ", searching" : "");
    size_t size = receive(fd, request, sizeof request - 1);
    if (!size || request[0] == UNBIND)
      break;
    request[size] = 0;
    operations++;
    last_operation = now_ns();
    uint8_t result = size < 2 ? PROTOCOL_ERROR : perform(request[0], (char *)request + 2);
    failures += result != SUCCESS;
    transmit(fd, (uint8_t[]){result, request[1]}, 2);
  }
  int log = open("/dev/null", O_WRONLY);
  dprintf(log, "%u operations, %u failed, last at %ju\n", operations, failures, (uintmax_t)last_operation);
  close(log);
  end_search();
  close(fd);
  return NULL;
}

int main(void) {
  for (int listener = open_listener();;) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, (void *)(intptr_t)next_client(listener)), "pthread_create");
    pthread_detach(thread);
  }
}
