// The paths that the server did not get. The executor tells the user which of them a flag would bring in.
#include "files.h"

// After a chroot, a path no longer means to the executor what it does here.
bool swk_rerooted;

static void note(int folder, const char *path, bool writes, int error, uid_t refused_user) {
  if (swk_looping || swk_rerooted || !path || !*path || (*path != '/' && folder != AT_FDCWD))
    return;
  struct swk_miss *miss = &swk->misses.items[FETCH_ADD(swk->misses.count, 1) % SWK_MAX_MISSES];
  // The size that getcwd returns counts the end of the string, where the slash goes.
  long start = *path == '/' ? 0 : REAL(syscall)(SYS_getcwd, miss->path, sizeof miss->path);
  size_t size = strlen(path) + 1;
  miss->error = error;
  miss->writes = writes;
  miss->user = refused_user;
  if (start < 0 || start + size > sizeof miss->path) {
    miss->path[0] = 0;
    return;
  }
  if (start)
    miss->path[start - 1] = '/';
  swk_copy(miss->path + start, path, size);
}

int swk_refuse(int error, int folder, const char *path, bool writes) {
  note(folder, path, writes, error, swk_file_user().id);
  return swk_fail(error);
}

void swk_note_failure(int folder, const char *path, bool writes) {
  int error = errno;
  if (EMULATED && (error == ENOENT || error == EACCES || error == EROFS))
    note(folder, path, writes, error, 0);
  errno = error;
}
