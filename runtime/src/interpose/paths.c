// The functions that take a path. Each asks first whether the emulated user may do that. stat and chown are
// in owners.c, and fopen in stdio.c.
#include "files.h"

#define HERE AT_FDCWD
#define NO_LINK AT_SYMLINK_NOFOLLOW

// After a chroot, a path no longer means to the executor what it does here.
static bool rerooted;

// Lists a path that the server did not get. The executor tells the user which of them a flag would bring in.
static void note(int folder, const char *path, bool writes, int error, uid_t refused_user) {
  if (swk_looping || rerooted || !path || !*path || (*path != '/' && folder != AT_FDCWD))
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

// clang-format off
#define DEFINE_AS(type, failure, name, parameters, arguments, check, folder, path, effect) \
  INTERPOSE type name parameters { return SWK_CHECKED(check, folder, path, effect, failure, REAL(name) arguments); }
#define DEFINE(...) DEFINE_AS(int, -1, __VA_ARGS__)

#define OPEN(name, folder, ...) { \
  va_list rest; \
  va_start(rest, flags); \
  mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0; \
  va_end(rest); \
  return SWK_CHECKED(swk_may_open(folder, path, flags), folder, path, swk_open_effect(flags), -1, REAL(name)(__VA_ARGS__, mode)); }

// These have a twin for large files, whose name has 64 in it.
#define DEFINE_TWINS(bits) \
  INTERPOSE int open##bits(const char *path, int flags, ...) OPEN(open##bits, HERE, path, flags) \
  INTERPOSE int openat##bits(int at, const char *path, int flags, ...) OPEN(openat##bits, at, at, path, flags) \
  DEFINE(__open##bits##_2, (const char *path, int flags), (path, flags), \
         swk_may_open(HERE, path, flags), HERE, path, swk_open_effect(flags)) \
  DEFINE(__openat##bits##_2, (int at, const char *path, int flags), (at, path, flags), \
         swk_may_open(at, path, flags), at, path, swk_open_effect(flags)) \
  DEFINE(creat##bits, (const char *path, mode_t mode), (path, mode), \
         swk_may_open(HERE, path, O_WRONLY | O_CREAT), HERE, path, SWK_MAKES) \
  DEFINE(truncate##bits, (const char *path, off##bits##_t size), (path, size), \
         swk_may_open(HERE, path, O_WRONLY), HERE, path, SWK_WRITES) \
  INTERPOSE FILE *freopen##bits(const char *path, const char *mode, FILE *stream) { \
    return SWK_CHECKED_STREAM(path, mode, REAL(freopen##bits)(path, mode, stream)); } \
  DEFINE(scandir##bits, (const char *path, struct dirent##bits ***list, int (*wanted)(const struct dirent##bits *), \
                         int (*order)(const struct dirent##bits **, const struct dirent##bits **)), \
         (path, list, wanted, order), swk_may_enter(HERE, path, R_OK), HERE, path, SWK_READS) \
  MAKER(mkstemp##bits, (char *path), (path), HERE) \
  MAKER(mkstemps##bits, (char *path, int suffix), (path, suffix), HERE) \
  MAKER(mkostemp##bits, (char *path, int flags), (path, flags), HERE) \
  MAKER(mkostemps##bits, (char *path, int suffix, int flags), (path, suffix, flags), HERE)
#define MAKER(name, parameters, arguments, folder) \
  DEFINE(name, parameters, arguments, swk_may_make(folder, path), folder, path, SWK_MAKES)
// clang-format on

int swk_stream_flags(const char *mode) {
  int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT;
  for (; *mode && *mode != ','; mode++)
    flags = *mode == '+' ? (flags & ~O_ACCMODE) | O_RDWR : *mode == 'x' ? flags | O_EXCL : flags;
  return flags;
}

static int may_link(int from_folder, const char *from, int folder, const char *path) {
  return swk_may_find(from_folder, from, NO_LINK) ?: swk_may_make(folder, path);
}

static int may_chroot(const char *path) {
  return swk_may_enter(HERE, path, X_OK) ?: swk_capable(swk_file_user(), CAP_SYS_CHROOT) ? 0 : EPERM;
}

static bool means_now(const struct timespec times[2]) {
  return !times || (times[0].tv_nsec == UTIME_NOW && times[1].tv_nsec == UTIME_NOW);
}

// clang-format off
DEFINE_TWINS()
DEFINE_TWINS(64)

// Root is checked too, since it may be asking for its real user.
#define ASKER(name, parameters, arguments, folder, flags) INTERPOSE int name parameters { \
  int error = EMULATED ? swk_may_access(folder, path, wanted, flags) : 0; \
  return error ? swk_refuse(error, folder, path, wanted & W_OK) \
               : SWK_CHECKED(0, folder, path, wanted & W_OK ? SWK_WRITES : SWK_READS, -1, REAL(name) arguments); }
ASKER(access, (const char *path, int wanted), (path, wanted), HERE, 0)
ASKER(eaccess, (const char *path, int wanted), (path, wanted), HERE, AT_EACCESS)
ASKER(euidaccess, (const char *path, int wanted), (path, wanted), HERE, AT_EACCESS)
ASKER(faccessat, (int at, const char *path, int wanted, int flags), (at, path, wanted, flags), at, flags)

DEFINE_AS(DIR *, NULL, opendir, (const char *path), (path), swk_may_enter(HERE, path, R_OK), HERE, path, SWK_READS)
DEFINE(chdir, (const char *path), (path), swk_may_enter(HERE, path, X_OK), HERE, path, SWK_READS)
DEFINE(fchdir, (int fd), (fd), swk_may_enter(fd, NULL, X_OK), fd, "", SWK_READS)
DEFINE_AS(ssize_t, -1, readlink, (const char *path, char *target, size_t room), (path, target, room),
          swk_may_find(HERE, path, NO_LINK), HERE, path, SWK_READS)
DEFINE_AS(ssize_t, -1, readlinkat, (int at, const char *path, char *target, size_t room), (at, path, target, room),
          swk_may_find(at, path, NO_LINK), at, path, SWK_READS)

MAKER(mkdir, (const char *path, mode_t mode), (path, mode), HERE)
MAKER(mkdirat, (int at, const char *path, mode_t mode), (at, path, mode), at)
MAKER(mkfifo, (const char *path, mode_t mode), (path, mode), HERE)
MAKER(mkfifoat, (int at, const char *path, mode_t mode), (at, path, mode), at)
MAKER(symlink, (const char *target, const char *path), (target, path), HERE)
MAKER(symlinkat, (const char *target, int at, const char *path), (target, at, path), at)
DEFINE_AS(char *, NULL, mkdtemp, (char *path), (path), swk_may_make(HERE, path), HERE, path, SWK_MAKES)
DEFINE(link, (const char *from, const char *path), (from, path), may_link(HERE, from, HERE, path), HERE, path, SWK_WRITES)
DEFINE(linkat, (int from_at, const char *from, int at, const char *path, int flags), (from_at, from, at, path, flags),
       may_link(from_at, from, at, path), at, path, SWK_WRITES)

#define CHANGER(name, parameters, arguments, check, folder) DEFINE(name, parameters, arguments, check, folder, path, SWK_WRITES)
CHANGER(unlink, (const char *path), (path), swk_may_remove(HERE, path), HERE)
CHANGER(rmdir, (const char *path), (path), swk_may_remove(HERE, path), HERE)
CHANGER(remove, (const char *path), (path), swk_may_remove(HERE, path), HERE)
CHANGER(unlinkat, (int at, const char *path, int flags), (at, path, flags), swk_may_remove(at, path), at)
CHANGER(rename, (const char *path, const char *to), (path, to), swk_may_rename(HERE, path, HERE, to), HERE)
CHANGER(renameat, (int at, const char *path, int to_at, const char *to), (at, path, to_at, to),
        swk_may_rename(at, path, to_at, to), at)
CHANGER(renameat2, (int at, const char *path, int to_at, const char *to, unsigned flags), (at, path, to_at, to, flags),
        swk_may_rename(at, path, to_at, to), at)
CHANGER(chmod, (const char *path, mode_t mode), (path, mode), swk_may_change(HERE, path, 0, false), HERE)
CHANGER(fchmodat, (int at, const char *path, mode_t mode, int flags), (at, path, mode, flags),
        swk_may_change(at, path, flags, false), at)
CHANGER(utime, (const char *path, const struct utimbuf *times), (path, times), swk_may_change(HERE, path, 0, !times), HERE)
CHANGER(utimes, (const char *path, const struct timeval times[2]), (path, times), swk_may_change(HERE, path, 0, !times), HERE)
CHANGER(lutimes, (const char *path, const struct timeval times[2]), (path, times),
        swk_may_change(HERE, path, NO_LINK, !times), HERE)
CHANGER(utimensat, (int at, const char *path, const struct timespec times[2], int flags), (at, path, times, flags),
        swk_may_change(at, path, flags, means_now(times)), at)

#define BY_DESCRIPTOR(name, parameters, arguments, writing_suffices) \
  DEFINE(name, parameters, arguments, swk_may_change(fd, "", AT_EMPTY_PATH, writing_suffices), fd, "", SWK_WRITES)
BY_DESCRIPTOR(fchmod, (int fd, mode_t mode), (fd, mode), false)
BY_DESCRIPTOR(futimes, (int fd, const struct timeval times[2]), (fd, times), !times)
BY_DESCRIPTOR(futimens, (int fd, const struct timespec times[2]), (fd, times), means_now(times))

// Before 2.33, glibc turns these calls into others.
#if __GLIBC_PREREQ(2, 33)
MAKER(mknod, (const char *path, mode_t mode, dev_t device), (path, mode, device), HERE)
MAKER(mknodat, (int at, const char *path, mode_t mode, dev_t device), (at, path, mode, device), at)
#endif
// clang-format on

INTERPOSE int chroot(const char *path) {
  int result = SWK_CHECKED(may_chroot(path), HERE, path, SWK_READS, -1, REAL(chroot)(path));
  rerooted |= !result;
  return result;
}
