// The owners of files. In the sandbox all that the server may change belongs to one user, so owners are
// emulated: servers check that their files are their own, and permissions depend on it. New owners are
// remembered for SWK_MAX_OWNERS files, and SWK_MAX_ALIASES deleted files come back with theirs.
#include "files.h"

// A file keeps its owner when the executor has had to create it anew.
static ino_t identity(const struct stat *status) {
  for (uint64_t i = MIN(swk->aliases.count, SWK_MAX_ALIASES); i-- > 0;)
    if (swk->aliases.items[i].inode == status->st_ino)
      return swk->aliases.items[i].first;
  return status->st_ino;
}

static struct swk_owner *find(ino_t inode) {
  for (uint32_t i = MIN(LOAD(swk->live.owner_count), SWK_MAX_OWNERS); i-- > 0;)
    if (swk->live.owners[i].inode == inode)
      return &swk->live.owners[i];
  return NULL;
}

// Searches the owners that the executor has listed for the files that it copied, in order of inode.
static const struct swk_owner *find_copied(ino_t inode) {
  const struct swk_owner *owners = swk->copies.owners;
  for (size_t low = 0, high = MIN(swk->copies.owner_count, COUNT(swk->copies.owners)); low < high;) {
    size_t middle = (low + high) / 2;
    if (owners[middle].inode == inode)
      return &owners[middle];
    if (owners[middle].inode < inode)
      low = middle + 1;
    else
      high = middle;
  }
  return NULL;
}

static void give(ino_t inode, uid_t user, gid_t group) {
  struct swk_owner *owner = find(inode);
  uint32_t index = owner ? owner - swk->live.owners : FETCH_ADD(swk->live.owner_count, 1);
  if (index < SWK_MAX_OWNERS)
    swk->live.owners[index] = (struct swk_owner){inode, user, group};
}

// Once the list is full, the files that came after its last may be anyone's.
static bool is_new(ino_t inode) {
  bool full = LOAD(swk->live.owner_count) >= SWK_MAX_OWNERS;
  return inode > swk->live.last_inode || (full && inode > swk->live.owners[SWK_MAX_OWNERS - 1].inode);
}

bool swk_is_private(const struct stat *status) {
  return EMULATED && status->st_dev == swk->settings.private_device;
}

bool swk_leads_to_working_folder(const struct stat *status) {
  ino_t inode = swk_is_private(status) ? identity(status) : 0;
  for (size_t i = 0; i < COUNT(swk->copies.way) && swk->copies.way[i]; i++)
    if (swk->copies.way[i] == inode)
      return true;
  return false;
}

// Puts the emulated owner and times in the result of a stat call. A new file whose making was not seen, as
// that of a socket or by another program, belongs to the first user other than root who looks at it.
static int disguise(int result, struct stat *status) {
  if (result || !swk_is_private(status))
    return result;
  ino_t inode = identity(status);
  const struct swk_owner *known = find(inode) ?: find_copied(inode);
  struct swk_owner owner = known ? *known : (struct swk_owner){inode, swk->settings.uid, swk->settings.gid};
  struct swk_user user = swk_file_user();
  if (!known && user.id && user.id != owner.user && is_new(inode)) {
    owner = (struct swk_owner){inode, user.id, user.group};
    give(inode, owner.user, owner.group);
  }
  status->st_uid = owner.user;
  status->st_gid = owner.group;
  status->st_atim = swk_file_time(status->st_atim);
  status->st_mtim = swk_file_time(status->st_mtim);
  status->st_ctim = swk_file_time(status->st_ctim);
  return 0;
}

// In the in-place loop, a system call that goes through libc costs a signal. Clearing the buffer also lets
// the kernel write there.
static int real_status(int folder, const char *path, struct stat *status, int flags) {
  *status = (struct stat){0};
#ifdef __x86_64__
  return -RAW(newfstatat, folder, (long)path, (long)status, flags);
#else
  int saved = errno, error = REAL(syscall)(SYS_newfstatat, folder, path, status, flags) ? errno : 0;
  errno = saved;
  return error;
#endif
}

int swk_status(int folder, const char *path, struct stat *status, int flags) {
  return disguise(real_status(folder, path, status, flags), status);
}

// Gives a file to the user who may have just made it. Root's need no entry unless another user looks at them
// while they are new, so they get half of the list at most.
void swk_made(int folder, const char *path) {
  struct swk_user user = swk_file_user();
  struct stat status, parent;
  if (swk->settings.uid || (!user.id && LOAD(swk->live.owner_count) >= SWK_MAX_OWNERS / 2) ||
      real_status(folder, path, &status, AT_SYMLINK_NOFOLLOW) || !swk_is_private(&status))
    return;
  ino_t inode = identity(&status);
  if (inode <= swk->live.last_inode || find(inode))
    return;
  SWK_FOLDER_OF(above, path);
  bool inherits = !swk_status(folder, above, &parent, AT_EMPTY_PATH) && (parent.st_mode & S_ISGID);
  give(inode, user.id, inherits ? parent.st_gid : user.group);
}

#define LOOK(folder, path, flags, call)                                                                      \
  SWK_CHECKED(swk_may_find(folder, path, flags), folder, path, SWK_READS, -1, call)

// Before 2.33, glibc turns these calls into others.
#if __GLIBC_PREREQ(2, 33)
INTERPOSE int stat(const char *path, struct stat *status) {
  return disguise(LOOK(AT_FDCWD, path, 0, REAL(stat)(path, status)), status);
}

INTERPOSE int lstat(const char *path, struct stat *status) {
  return disguise(LOOK(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, REAL(lstat)(path, status)), status);
}

INTERPOSE int fstat(int fd, struct stat *status) { return disguise(REAL(fstat)(fd, status), status); }

INTERPOSE int fstatat(int folder, const char *path, struct stat *status, int flags) {
  return disguise(LOOK(folder, path, flags, REAL(fstatat)(folder, path, status, flags)), status);
}

SYNONYM(stat64, stat);
SYNONYM(lstat64, lstat);
SYNONYM(fstat64, fstat);
SYNONYM(fstatat64, fstatat);
#endif

INTERPOSE int statx(int folder, const char *path, int flags, unsigned mask, struct statx *extended) {
  if (LOOK(folder, path, flags, REAL(statx)(folder, path, flags, mask, extended)))
    return -1;
  struct stat status = {.st_dev = makedev(extended->stx_dev_major, extended->stx_dev_minor),
                        .st_ino = extended->stx_ino,
                        .st_uid = extended->stx_uid,
                        .st_gid = extended->stx_gid};
  disguise(0, &status);
  extended->stx_uid = status.st_uid;
  extended->stx_gid = status.st_gid;
  struct statx_timestamp *times[] = {&extended->stx_atime, &extended->stx_btime, &extended->stx_ctime,
                                     &extended->stx_mtime};
  for (size_t i = 0; i < COUNT(times) && swk_is_private(&status); i++) {
    struct timespec time = swk_file_time((struct timespec){times[i]->tv_sec, times[i]->tv_nsec});
    *times[i] = (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
  }
  return 0;
}

// An owner may move a file between the owner's own groups, and no more.
static bool may_give(const struct stat *status, uid_t user, gid_t group) {
  struct swk_user giver = swk_file_user();
  return swk_capable(giver, CAP_CHOWN) || (user == SAME && group == SAME) ||
         (status->st_uid == giver.id && (user == SAME || user == status->st_uid) &&
          (group == SAME || group == status->st_gid || swk_in_group(giver, group)));
}

// It fails where the real call would for want of a file.
INTERPOSE int fchownat(int folder, const char *path, uid_t user, gid_t group, int flags) {
  if (!EMULATED)
    return REAL(fchownat)(folder, path, user, group, flags);
  struct stat status;
  int result = SWK_CHECKED(swk_may_find(folder, path, flags), folder, path, SWK_WRITES, -1,
                           REAL(fchownat)(folder, path, SAME, SAME, flags));
  if (result || swk_status(folder, path, &status, flags) || !swk_is_private(&status))
    return result;
  if (!may_give(&status, user, group))
    return swk_refuse(EPERM, folder, path, true);
  give(identity(&status), user == SAME ? status.st_uid : user, group == SAME ? status.st_gid : group);
  return 0;
}

INTERPOSE int fchown(int fd, uid_t user, gid_t group) {
  return EMULATED && fd >= 0 ? fchownat(fd, "", user, group, AT_EMPTY_PATH) : REAL(fchown)(fd, user, group);
}

INTERPOSE int chown(const char *path, uid_t user, gid_t group) {
  return fchownat(AT_FDCWD, path, user, group, 0);
}

INTERPOSE int lchown(const char *path, uid_t user, gid_t group) {
  return fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}
