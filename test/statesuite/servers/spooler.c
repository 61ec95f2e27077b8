// An LPD-like spooler whose every reply is a zero byte. A job on the heap, with a list of its files; noisy.
#include "suite.h"
#include <sys/queue.h>

// The first byte of a request, unless a file is being received: then all is content, up to a final zero byte.
enum { ABORT_JOB = 1, RECEIVE_JOB, DATA_FILE, CONTROL_FILE };

struct spool_file {
  SLIST_ENTRY(spool_file) link;
  int kind;
  size_t bytes;
  char name[32];
};

struct job {
  unsigned number;
  uint64_t submitted;
  char queue[16];
  SLIST_HEAD(, spool_file) files;
  struct spool_file *incoming;
};

struct conn {
  int fd, device;
  struct job *job;
  unsigned jobs_seen;
  size_t buffered;
  char buf[256];
};

static struct spool_file *job_find(struct job *job, int kind) {
  for (struct spool_file *f = SLIST_FIRST(&job->files); f != NULL; f = SLIST_NEXT(f, link))
    if (f->kind == kind)
      return f;
  return NULL;
}

static void job_drop(struct conn *c) {
  if (c->job == NULL)
    return;
  for (struct spool_file *f; (f = SLIST_FIRST(&c->job->files)) != NULL; free(f))
    SLIST_REMOVE_HEAD(&c->job->files, link);
  free(c->job);
  c->job = NULL;
}

static void conn_dispatch(struct conn *c) {
  struct job *job = c->job;
  int code = c->buf[0];
  if (job == NULL) {
    if (code != RECEIVE_JOB || strncmp(c->buf + 1, "lp", 2) != 0)
      return;
    require((job = c->job = calloc(1, sizeof(*job))) != NULL, "calloc");
    job->number = ++c->jobs_seen;
    job->submitted = now_ns();
    copy_text(job->queue, sizeof(job->queue), c->buf + 1);
  } else if (job->incoming != NULL) {
    job->incoming->bytes += c->buffered;
    if (c->buf[c->buffered - 1] != '\0')
      return;
    job->incoming = NULL;
    if (job_find(job, CONTROL_FILE) != NULL && job_find(job, DATA_FILE) != NULL) {
      dprintf(c->device, "job %u: %zu bytes\f", job->number, job_find(job, DATA_FILE)->bytes);
      job_drop(c);
    }
  } else if (code == ABORT_JOB) {
    job_drop(c);
  } else if ((code == CONTROL_FILE || code == DATA_FILE) && job_find(job, code) == NULL) {
    struct spool_file *f = calloc(1, sizeof(*f));
    require(f != NULL, "calloc");
    f->kind = code;
    copy_text(f->name, sizeof(f->name), c->buf + 1);
    SLIST_INSERT_HEAD(&job->files, f, link);
    job->incoming = f;
  }
}

int main(void) {
  int listener = open_listener(), device = open("/dev/null", O_WRONLY);
  require(device != -1, "opening the printer");
  for (;;) {
    struct conn *c = calloc(1, sizeof(*c));
    require(c != NULL, "calloc");
    c->fd = next_client(listener);
    c->device = device;
    for (;;) {
      // Whichever file comes second, its end prints the job: that is one state.
      TRUTH("%s", c->job == NULL ? "idle"
                                 : NAME(!!job_find(c->job, CONTROL_FILE) + 2 * !!job_find(c->job, DATA_FILE) +
                                            3 * !!c->job->incoming,
                                        "empty job", "has control", "has data", "", "receiving control",
                                        "receiving data", "receiving the second file"));
      if ((c->buffered = receive(c->fd, c->buf, sizeof(c->buf) - 1)) == 0)
        break;
      c->buf[c->buffered] = '\0';
      conn_dispatch(c);
      transmit(c->fd, "", 1);
    }
    job_drop(c);
    close(c->fd);
    free(c);
  }
}
