// The owners of files. In the sandbox all that the server may change belongs to one user, so changes of owner
// are emulated: servers check that their files are their own.
#include "runtime.h"

#define EMULATED swk_has(SWK_FEATURE_SANDBOX)
#define SAME ((uint32_t)-1)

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

static void give(ino_t inode, uid_t user, gid_t group) {
  struct swk_owner *owner = find(inode);
  uint32_t index = owner ? owner - swk->live.owners : FETCH_ADD(swk->live.owner_count, 1);
  if (index < SWK_MAX_OWNERS)
    swk->live.owners[index] = (struct swk_owner){inode, user, group};
}

static bool is_private(const struct stat *status) {
  return EMULATED && status->st_dev == swk->settings.private_device;
}

// A new file belongs to the first user other than root who looks at it.
static int disguise(int result, struct stat *status) {
  if (result || !is_private(status))
    return result;
  ino_t inode = identity(status);
  if (inode > swk->live.last_inode && geteuid() && !find(inode))
    give(inode, geteuid(), getegid());
  const struct swk_owner *owner = find(inode);
  status->st_uid = owner ? owner->user : swk->settings.uid;
  status->st_gid = owner ? owner->group : swk->settings.gid;
  return 0;
}

// Before 2.33, glibc turns these calls into others.
#if __GLIBC_PREREQ(2, 33)
INTERPOSE int stat(const char *path, struct stat *status) {
  return disguise(REAL(stat)(path, status), status);
}

INTERPOSE int lstat(const char *path, struct stat *status) {
  return disguise(REAL(lstat)(path, status), status);
}

INTERPOSE int fstat(int fd, struct stat *status) { return disguise(REAL(fstat)(fd, status), status); }

INTERPOSE int fstatat(int folder, const char *path, struct stat *status, int flags) {
  return disguise(REAL(fstatat)(folder, path, status, flags), status);
}

INTERPOSE int stat64(const char *path, struct stat64 *status) { return stat(path, (struct stat *)status); }

INTERPOSE int lstat64(const char *path, struct stat64 *status) { return lstat(path, (struct stat *)status); }

INTERPOSE int fstat64(int fd, struct stat64 *status) { return fstat(fd, (struct stat *)status); }

INTERPOSE int fstatat64(int folder, const char *path, struct stat64 *status, int flags) {
  return fstatat(folder, path, (struct stat *)status, flags);
}
#endif

// It fails where the real call would for want of a file.
INTERPOSE int fchownat(int folder, const char *path, uid_t user, gid_t group, int flags) {
  int result = REAL(fchownat)(folder, path, EMULATED ? SAME : user, EMULATED ? SAME : group, flags);
  struct stat status;
  if (EMULATED && !result && !disguise(fstatat(folder, path, &status, flags), &status) && is_private(&status))
    give(identity(&status), user == SAME ? status.st_uid : user, group == SAME ? status.st_gid : group);
  return result;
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
