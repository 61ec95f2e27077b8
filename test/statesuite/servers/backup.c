// Heap, in a chain of objects that come and go; text. Which of them exist, with checksums and a scratch
// block.
#include "suite.h"

struct file {
  char path[64];
  uint32_t checksum;
  size_t size;
  unsigned char block[256];
};

struct job {
  uint64_t id, started;
  struct file *current;
  // A job can be committed once it holds a file.
  char last_stored[64];
  size_t bytes;
};

struct volume {
  char label[32];
  struct job *job;
};

static void *xcalloc(size_t size) {
  void *p = calloc(1, size);
  require(p, "calloc");
  return p;
}

static void drop_job(struct volume *v) {
  if (v->job)
    free(v->job->current);
  free(v->job);
  v->job = NULL;
}

static int file_command(struct job *j, const char *verb, const char *arg) {
  struct file *f = j->current;
  if (is(verb, "data")) {
    for (; *arg; arg++, f->size++) {
      f->block[f->size % sizeof f->block] = *arg ^ j->id >> f->size % 8 * 8;
      f->checksum = f->checksum * 31 + (unsigned char)*arg;
    }
    return 3000;
  }
  if (is(verb, "close")) {
    copy_text(j->last_stored, sizeof j->last_stored, f->path);
    j->bytes += f->size;
  } else if (!is(verb, "skip")) {
    return 3904;
  }
  free(f);
  j->current = NULL;
  return 3000;
}

static int job_command(struct volume *v, const char *verb, const char *arg) {
  struct job *j = v->job;
  if (is(verb, "abort") || (is(verb, "commit") && !j->current && j->last_stored[0])) {
    drop_job(v);
    return 3000;
  }
  if (j->current)
    return file_command(j, verb, arg);
  if (!is(verb, "open") || *arg != '/')
    return is(verb, "commit") ? 3905 : 3903;
  j->current = xcalloc(sizeof *j->current);
  copy_text(j->current->path, sizeof j->current->path, arg);
  return 3000;
}

static int command(struct volume *v, const char *verb, const char *arg) {
  if (is(verb, "ping"))
    return 3001;
  if (v->job)
    return job_command(v, verb, arg);
  if (is(verb, "mount") && *arg && !v->label[0]) {
    copy_text(v->label, sizeof v->label, arg);
  } else if (is(verb, "unmount") && v->label[0]) {
    v->label[0] = '\0';
  } else if (is(verb, "begin") && v->label[0]) {
    v->job = xcalloc(sizeof *v->job);
    *v->job = (struct job){.id = nonce(), .started = now_ns()};
  } else {
    return v->label[0] ? 3902 : 3901;
  }
  return 3000;
}

int main(void) {
  for (int listener = open_listener();;) {
    int fd = next_client(listener);
    struct volume *v = xcalloc(sizeof *v);
    for (char line[200];;) {
      TRUTH("%s%s", v->job ? NAME(!!v->job->current, "job", "file") : NAME(!!*v->label, "idle", "mounted"),
            v->job && v->job->last_stored[0] ? ", some stored" : "");
      if (!receive_line(fd, line, sizeof line))
        break;
      int code = command(v, line, split_word(line));
      say(fd, "%d %s bytes=%zu\n", code, code < 3900 ? "OK" : "refused", v->job ? v->job->bytes : 0);
    }
    drop_job(v);
    free(v);
    close(fd);
  }
}
