// Files and folders. The executor restores their contents when it is told that they have changed. The loop
// puts back offsets, the working folder, the root and the umask.
#ifdef __x86_64__
#include "private.h"

#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

static struct files {
  struct file {
    off_t offset;
    // A log was opened before the client came, and stands at its end. What is written to it is dropped, for
    // as long as the trial does not look at it.
    bool log, dropped, looked_at, listed, nameless;
  } olds[DESCRIPTORS];
  int16_t used[DESCRIPTORS];
  size_t used_count;
  // These two are 0 until they are needed.
  int root, folder;
  bool rerooted, wandered, masked;
  mode_t mask;
} * files;

void swk_files_prepare(void) {
  files = swk_loop_pages(sizeof *files);
  swk_permissions_prepare(swk_loop_pages);
}

bool swk_files_untouched(void) { return !swk_looper->files_changed && !files->wandered; }

void swk_file_describe(int fd, const struct stat *status) {
  struct file *file = &files->olds[fd];
  file->offset = RAW(lseek, fd, 0, SEEK_CUR);
  file->nameless = !status->st_nlink;
  file->log = S_ISREG(status->st_mode) && !file->nameless && swk_inherited_file(status->st_ino) &&
              ((RAW(fcntl, fd, F_GETFL) & O_APPEND) || file->offset == status->st_size);
}

// Returns null for a file that the trial has opened.
static struct file *use(long fd) {
  const struct swk_descriptor *d = swk_descriptor(fd);
  if (!d->old || d->kind != KIND_FILE)
    return NULL;
  struct file *file = &files->olds[d->origin];
  if (!file->listed)
    files->used[files->used_count++] = d->origin;
  file->listed = true;
  return file;
}

static void look_at(struct file *file) {
  if (file && file->dropped)
    swk_abandon("reads what it has appended to a file that it opened while starting");
  if (file)
    file->looked_at = true;
}

// The executor cannot restore a file that has no name.
void swk_file_changing(long fd) {
  struct file *file = use(fd);
  if (file && file->nameless)
    swk_abandon("writes to a temporary file that it had before");
  look_at(file);
}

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
  swk_looper->files_changed |= writes && result > 0;
  return result;
}

static long open_file(long number, const long a[6], int flags) {
  long fd = swk_descriptor_added(swk_raw(number, a));
  if (fd < 0 || swk_descriptor(fd)->kind != KIND_FILE)
    return fd;
  swk_looper->files_changed |= (flags & (O_CREAT | O_TRUNC)) != 0;
  struct stat status = {0};
  for (size_t i = 0; i < files->used_count; i++) {
    if (!files->olds[files->used[i]].dropped || (flags & O_ACCMODE) == O_WRONLY)
      continue;
    if (!status.st_ino)
      RAW(fstat, fd, P(&status));
    if (status.st_ino == swk_old_inode(files->used[i]))
      look_at(&files->olds[files->used[i]]);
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

static long wander(long number, const long a[6]) {
  if (!files->folder) {
    files->root = hold("/");
    files->folder = hold(".");
  }
  long result = swk_raw(number, a);
  files->wandered |= !result;
  files->rerooted |= !result && number == SYS_chroot;
  return result;
}

static size_t stored_by(long number, const long a[6]) {
  size_t size = number == SYS_pwrite64 ? a[2] : number == SYS_fallocate ? a[3] : 0;
  for (int i = 0; number == SYS_pwritev && i < MIN((int)a[2], UIO_MAXIOV); i++)
    size += ((const struct iovec *)a[1])[i].iov_len;
  return size;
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
    return wander(number, a);
  case SYS_umask:
    result = swk_raw(number, a);
    files->mask = files->masked ? files->mask : result;
    files->masked = true;
    return result;
  case SYS_pread64: case SYS_getdents64:
    swk_pages_open(a[1], a[2]);
    return swk_file_transfer(number, a, false, 0);
  case SYS_lseek:
    // Asking how long a log is, is no look at it.
    if (!a[1] && (int)a[2] != SEEK_SET && use(a[0]) && use(a[0])->log && !use(a[0])->looked_at)
      return use(a[0])->offset;
    return swk_file_transfer(number, a, false, 0);
  case SYS_pwrite64: case SYS_pwritev: case SYS_ftruncate: case SYS_fallocate:
    swk_file_changing(a[0]);
    swk_maps_store(stored_by(number, a));
    __attribute__((fallthrough));
  case SYS_mkdir: case SYS_mkdirat: case SYS_rmdir: case SYS_unlink: case SYS_unlinkat: case SYS_rename:
  case SYS_renameat: case SYS_renameat2: case SYS_link: case SYS_linkat: case SYS_symlink: case SYS_symlinkat:
  case SYS_chmod: case SYS_fchmod: case SYS_fchmodat: case SYS_fchmodat2: case SYS_chown: case SYS_fchown:
  case SYS_lchown: case SYS_fchownat: case SYS_truncate: case SYS_utime: case SYS_utimes: case SYS_utimensat:
  case SYS_mknod: case SYS_mknodat: case SYS_setxattr: case SYS_lsetxattr: case SYS_fsetxattr:
  case SYS_removexattr: case SYS_lremovexattr: case SYS_fremovexattr:
    result = swk_raw(number, a);
    swk_looper->files_changed |= result >= 0;
    return result;
  }
  // clang-format on
  swk_abandon(NULL);
}

// The descriptors are back in their places by now.
void swk_files_restore(void) {
  while (files->used_count) {
    int fd = files->used[--files->used_count];
    struct file *file = &files->olds[fd];
    if (file->looked_at)
      RAW(lseek, fd, file->offset, SEEK_SET);
    file->dropped = file->looked_at = file->listed = false;
  }
  if ((files->rerooted && (RAW(fchdir, files->root) || RAW(chroot, P(".")))) ||
      (files->wandered && RAW(fchdir, files->folder)))
    swk_spoil("cannot go back to its working folder");
  if (files->masked)
    RAW(umask, files->mask);
  files->rerooted = files->wandered = files->masked = false;
}
#endif
