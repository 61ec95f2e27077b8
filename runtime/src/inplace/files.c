// Files and folders. The agent restores their contents when it is told that they have changed. The loop
// puts back offsets, the working folder, the root and the umask.
#ifdef __x86_64__
#include "private.h"

static struct files {
  struct file {
    off_t offset;
    // A log is a file that was opened before the client came, and stands at its end. Writes to it are
    // dropped, which spares a restore, unless the execution has looked at it.
    bool log, dropped, looked_at;
    // It is listed in used, and nameless if it has been deleted or never had a name.
    bool listed, nameless;
    // What a nameless file held, since the agent cannot restore one.
    const void *contents;
    off_t size;
    bool changed;
  } by_descriptor[DESCRIPTORS];
  int16_t used[DESCRIPTORS];
  size_t used_count;
  // Hidden descriptors of the first root and working folder, or 0 until the server changes either.
  int root, folder;
  bool rerooted, moved, masked;
  mode_t mask;
} * files;

void swk_files_prepare(void) {
  files = swk_loop_pages(sizeof *files);
  swk_permissions_prepare(swk_loop_pages);
}

bool swk_files_untouched(void) { return !swk_common->names_changed && !files->moved; }

void swk_file_describe(int fd, const struct stat *status) {
  struct file *file = &files->by_descriptor[fd];
  file->offset = RAW(lseek, fd, 0, SEEK_CUR);
  file->nameless = !status->st_nlink;
  file->log = S_ISREG(status->st_mode) && !file->nameless && swk_inherited_file(status->st_ino) &&
              ((RAW(fcntl, fd, F_GETFL) & O_APPEND) || file->offset == status->st_size);
  if (file->nameless && S_ISREG(status->st_mode) && status->st_size <= MAX_NAMELESS) {
    void *contents = swk_loop_pages(status->st_size + 1);
    file->size = status->st_size;
    file->contents = RAW(pread64, fd, P(contents), file->size, 0) == file->size ? contents : NULL;
  }
}

// Lists an old file for the restore. Returns null for any other descriptor.
static struct file *use(long fd) {
  const struct swk_descriptor *d = swk_descriptor(fd);
  if (!d->old || d->kind != KIND_FILE)
    return NULL;
  struct file *file = &files->by_descriptor[d->origin];
  if (!file->listed)
    files->used[files->used_count++] = d->origin;
  file->listed = true;
  return file;
}

// Notes that what a file holds, or its offset, matters from now on.
static void look_at(struct file *file) {
  if (file && file->dropped)
    swk_abandon("reads what it has appended to a file that it opened while starting");
  if (file)
    file->looked_at = true;
}

// Comes before a change to a file's contents.
void swk_file_changing(long fd) {
  struct file *file = use(fd);
  if (file && file->nameless && !file->contents)
    swk_abandon("writes to a large or unreadable temporary file that it had before");
  if (file)
    file->changed = true;
  look_at(file);
}

// Makes a call that reads, seeks or writes. size is how much it writes.
long swk_file_transfer(long number, const long a[6], bool writes, size_t size) {
  struct file *file = use(a[0]);
  swk_maps_store(size);
  if (writes && file && file->log && !file->looked_at) {
    file->dropped = true;
    return size;
  }
  if (writes)
    swk_file_changing(a[0]);
  look_at(file);
  long result = swk_raw(number, a);
  swk_common->contents_changed |= writes && result > 0;
  return result;
}

static long open_file(long number, const long a[6], int flags) {
  long fd = swk_descriptor_added(swk_raw(number, a));
  if (fd < 0 || swk_descriptor(fd)->kind != KIND_FILE)
    return fd;
  swk_common->names_changed |= (flags & O_CREAT) != 0;
  swk_common->contents_changed |= (flags & O_TRUNC) != 0;
  // The server may have opened a log again, to read what was dropped.
  struct stat status = {0};
  for (size_t i = 0; i < files->used_count; i++) {
    if (!files->by_descriptor[files->used[i]].dropped || (flags & O_ACCMODE) == O_WRONLY)
      continue;
    if (!status.st_ino)
      RAW(fstat, fd, P(&status));
    if (status.st_ino == swk_old_inode(files->used[i]))
      look_at(&files->by_descriptor[files->used[i]]);
  }
  return fd;
}

static int hold(const char *path) {
  long fd = RAW(open, P(path), O_PATH | O_DIRECTORY), hidden = swk_descriptor_hide(fd);
  RAW(close, fd);
  if (hidden < 0)
    swk_abandon("has no descriptor to spare");
  return hidden;
}

static long change_folder(long number, const long a[6]) {
  if (!files->folder) {
    files->root = hold("/");
    files->folder = hold(".");
  }
  long result = swk_raw(number, a);
  files->moved |= !result;
  files->rerooted |= !result && number == SYS_chroot;
  return result;
}

static size_t stored_by(long number, const long a[6]) {
  size_t size = number == SYS_pwrite64 ? a[2] : number == SYS_fallocate ? a[3] : 0;
  for (int i = 0; number == SYS_pwritev && i < MIN((int)a[2], UIO_MAXIOV); i++)
    size += ((const struct iovec *)a[1])[i].iov_len;
  return size;
}

// Makes a call that needs no undoing but the agent's restore of the files.
long swk_files_change(long number, const long a[6]) {
  long result = swk_raw(number, a);
  swk_common->names_changed |= result >= 0;
  return result;
}

static long change_contents(long number, const long a[6]) {
  long result = swk_raw(number, a);
  swk_common->contents_changed |= result >= 0;
  return result;
}

long swk_files_call(long number, const long a[6]) {
  long result;
  // clang-format off
  switch (number) {
  case SYS_open:
    return open_file(number, a, a[1]);
  case SYS_openat:
    return open_file(number, a, a[2]);
  case SYS_creat:
    return open_file(number, a, O_CREAT | O_WRONLY);
  case SYS_chdir: case SYS_fchdir: case SYS_chroot:
    return change_folder(number, a);
  case SYS_umask:
    result = swk_raw(number, a);
    files->mask = files->masked ? files->mask : result;
    files->masked = true;
    return result;
  case SYS_preadv:
    for (int i = 0; i < MIN((int)a[2], UIO_MAXIOV); i++)
      swk_pages_open(P(((const struct iovec *)a[1])[i].iov_base), ((const struct iovec *)a[1])[i].iov_len);
    return swk_file_transfer(number, a, false, 0);
  case SYS_copy_file_range:
    swk_pages_open(a[1], sizeof(off_t));
    swk_pages_open(a[3], sizeof(off_t));
    look_at(use(a[0]));
    swk_file_changing(a[2]);
    result = change_contents(number, a);
    swk_maps_store(MAX(result, 0));
    return result;
  case SYS_pread64: case SYS_getdents: case SYS_getdents64:
    swk_pages_open(a[1], a[2]);
    return swk_file_transfer(number, a, false, 0);
  case SYS_lseek:
    // Asking for the length of a log does not count as looking at it.
    if (!a[1] && (int)a[2] != SEEK_SET && use(a[0]) && use(a[0])->log && !use(a[0])->looked_at)
      return use(a[0])->offset;
    return swk_file_transfer(number, a, false, 0);
  case SYS_pwrite64: case SYS_pwritev: case SYS_ftruncate: case SYS_fallocate:
    swk_file_changing(a[0]);
    swk_maps_store(stored_by(number, a));
    return change_contents(number, a);
  }
  // clang-format on
  swk_abandon(NULL);
}

// A sealed file refuses, but then it has not changed either.
static bool rewrite(int fd, const struct file *file) {
  RAW(ftruncate, fd, RAW(fcntl, fd, F_GETFL) & O_APPEND ? 0 : file->size);
  long written = RAW(pwrite64, fd, P(file->contents), file->size, 0);
  return written == file->size || written == -EPERM || written == -EBADF;
}

// The descriptors are back in their places by now.
void swk_files_restore(void) {
  while (files->used_count) {
    int fd = files->used[--files->used_count];
    struct file *file = &files->by_descriptor[fd];
    if (file->changed && file->contents && !rewrite(fd, file))
      swk_spoil("has a temporary file that cannot be restored");
    if (file->looked_at)
      RAW(lseek, fd, file->offset, SEEK_SET);
    file->dropped = file->looked_at = file->listed = file->changed = false;
  }
  if ((files->rerooted && (RAW(fchdir, files->root) || RAW(chroot, P(".")))) ||
      (files->moved && RAW(fchdir, files->folder)))
    swk_spoil("cannot go back to its working folder");
  if (files->masked)
    RAW(umask, files->mask);
  files->rerooted = files->moved = files->masked = false;
}
#endif
