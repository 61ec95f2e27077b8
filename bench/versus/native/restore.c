// A plug-in of AFL++ that puts the subject's `clean` files back before an execution, if the last one changed
// them. VERSUS_CLEAN has their names, one on each line. They are in the working folder, and the originals in
// VERSUS_PRISTINE.
#define _GNU_SOURCE
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHANGES = IN_CREATE | IN_DELETE | IN_MODIFY | IN_ATTRIB | IN_MOVE };

static int changes, pristine;

static int check(int result, const char *name) {
  if (result < 0)
    err(1, "restoring %s", name);
  return result;
}

static DIR *list(int parent, const char *name) {
  return fdopendir(check(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), name));
}

static const char *next_name(DIR *folder) {
  for (struct dirent *entry; (entry = readdir(folder));)
    if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
      return entry->d_name;
  return NULL;
}

static void erase(int parent, const char *name, bool keep_folder) {
  if (!unlinkat(parent, name, 0) || errno == ENOENT)
    return;
  DIR *folder = list(parent, name);
  for (const char *child; (child = next_name(folder));)
    erase(dirfd(folder), child, false);
  closedir(folder);
  if (!keep_folder)
    check(unlinkat(parent, name, AT_REMOVEDIR), name);
}

static void copy(const char *path) {
  struct stat original;
  if (fstatat(pristine, path, &original, AT_SYMLINK_NOFOLLOW))
    return;
  char text[PATH_MAX] = {0};
  if (S_ISLNK(original.st_mode)) {
    check(readlinkat(pristine, path, text, sizeof text - 1), path);
    check(symlink(text, path), path);
  } else if (S_ISDIR(original.st_mode)) {
    if (mkdir(path, 0700) && errno != EEXIST)
      check(-1, path);
    DIR *folder = list(pristine, path);
    for (const char *child; (child = next_name(folder));) {
      snprintf(text, sizeof text, "%s/%s", path, child);
      copy(text);
    }
    closedir(folder);
  } else {
    int from = check(openat(pristine, path, O_RDONLY), path), to = check(creat(path, 0600), path);
    check(sendfile(to, from, NULL, original.st_size), path);
    close(from);
    close(to);
  }
  if (original.st_uid || original.st_gid)
    check(lchown(path, original.st_uid, original.st_gid), path);
  if (!S_ISLNK(original.st_mode))
    check(chmod(path, original.st_mode), path);
  utimensat(AT_FDCWD, path, (struct timespec[]){original.st_atim, original.st_mtim}, AT_SYMLINK_NOFOLLOW);
  if (S_ISDIR(original.st_mode))
    check(inotify_add_watch(changes, path, CHANGES), path);
}

static bool changed(void) {
  char events[4096];
  bool any = false;
  while (read(changes, events, sizeof events) > 0)
    any = true;
  return any;
}

static void restore(void) {
  char *names = strdup(getenv("VERSUS_CLEAN"));
  for (char *rest = names, *name; (name = strsep(&rest, "\n"));) {
    // The server may hold the folder itself open, or have it for its root.
    erase(AT_FDCWD, name, !faccessat(pristine, name, F_OK, AT_SYMLINK_NOFOLLOW));
    copy(name);
    // The folder above tells of a file's changes, and of a name that comes or goes.
    char *slash = strrchr(name, '/');
    if (slash)
      *slash = 0;
    check(inotify_add_watch(changes, slash ? name : ".", CHANGES), name);
  }
  free(names);
  changed();
}

void *afl_custom_init(void *fuzzer, unsigned seed) {
  (void)seed;
  changes = check(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "files with inotify");
  pristine = check(open(getenv("VERSUS_PRISTINE"), O_PATH | O_CLOEXEC), "files from their originals");
  restore();
  return fuzzer;
}

// AFL++ calls this before each execution.
size_t afl_custom_post_process(void *fuzzer, unsigned char *input, size_t size, unsigned char **output) {
  (void)fuzzer;
  if (changed())
    restore();
  *output = input;
  return size;
}

void afl_custom_deinit(void *fuzzer) { (void)fuzzer; }
