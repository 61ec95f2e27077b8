// The kernel's checks on files, made for the emulated user. Whatever else is wrong with a call, such as a
// file that is missing, is left for the kernel to say.
#include "files.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/statfs.h>

// Links that lead to further links are followed this far. Each takes two paths' room on the stack.
#define MAX_LINKS 4

// A file, the folder that it is in, and who asks. A mode of 0 means that there is no such file or folder.
struct place {
  struct swk_user user;
  struct stat file, parent;
};

// Owners mean nothing in /proc, nor among terminals, pipes and the helpers' files. What is left of the
// files that are not private is the host's, and read-only.
static bool has_owners(int folder, const char *path, const struct stat *status) {
  if (swk_is_private(status))
    return true;
  int error = errno, fd = *path ? REAL(openat)(folder, path, O_PATH | O_CLOEXEC) : folder;
  struct statfs system = {0};
  bool host = !(fd == AT_FDCWD ? statfs(".", &system) : fstatfs(fd, &system)) &&
              (system.f_flags & ST_RDONLY) && system.f_type != PROC_SUPER_MAGIC;
  if (*path && fd >= 0)
    REAL(close)(fd);
  errno = error;
  return host;
}

// The host's files that are the user's own count as those of the user whom the server starts as.
static uid_t owner(const struct stat *status) {
  return status->st_uid || swk_is_private(status) ? status->st_uid : swk->settings.uid;
}

// They stay the user's own too, for a server that is told to become that user.
static bool is_owner(struct swk_user user, const struct stat *status) {
  return owner(status) == user.id || (owner(status) == swk->settings.uid && user.id == swk->settings.caller);
}

static bool owns(struct swk_user user, const struct stat *status) {
  return is_owner(user, status) || swk_capable(user, CAP_FOWNER);
}

// wanted holds R_OK, W_OK and X_OK.
static bool grants(struct swk_user user, const struct stat *status, int wanted) {
  int shift = is_owner(user, status) ? 6 : swk_in_group(user, status->st_gid) ? 3 : 0;
  int granted = status->st_mode >> shift, search = S_ISDIR(status->st_mode) ? X_OK : 0;
  if (swk_capable(user, CAP_DAC_OVERRIDE))
    granted |= R_OK | W_OK | search;
  if (swk_capable(user, CAP_DAC_READ_SEARCH))
    granted |= R_OK | search;
  // How the user has protected the way to the working folder is none of the server's business.
  if ((wanted & ~granted & search) && swk_leads_to_working_folder(status))
    granted |= X_OK;
  return !(wanted & ~granted);
}

static int find(int folder, const char *path, bool follows, struct place *place, int links);

static int follow(int folder, const char *link, size_t size, struct place *place, int links) {
  char path[PATH_MAX] = {0};
  size_t start = swk_folder_size(link, size);
  int error = errno;
  ssize_t target = REAL(readlinkat)(folder, link, path + start, sizeof path - start - 1);
  errno = error;
  swk_copy(path, link, start);
  bool refused = target > 0 && links < MAX_LINKS &&
                 find(folder, path[start] == '/' ? path + start : path, true, place, links + 1);
  // The kernel knows best where a link ends, such as one in /proc.
  swk_status(folder, link, &place->file, 0);
  return refused ? EACCES : 0;
}

// Fills in a place. Returns EACCES if a folder on the way there cannot be searched.
static int find(int folder, const char *path, bool follows, struct place *place, int links) {
  place->parent.st_mode = 0;
  int error = swk_status(folder, path, &place->file, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
  if ((error && error != ENOENT && error != ENOTDIR) || !*path)
    return 0;
  size_t whole = strlen(path);
  char way[whole + 1];
  swk_copy(way, path, whole + 1);
  bool climbs = REAL(strstr)(way, "..");
  // This goes up through the folders of the path.
  for (size_t size = whole, above; size > 0; size = above) {
    above = swk_folder_size(way, size);
    if (above == size)
      break;
    // Without its slash, a link is not followed.
    size_t end = above > 1 ? above - 1 : above;
    way[end] = 0;
    struct place step = {.user = place->user};
    swk_status(folder, way, &step.file, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
    if (S_ISLNK(step.file.st_mode) && follow(folder, way, end, &step, links))
      return EACCES;
    way[end] = '/';
    if (!S_ISDIR(step.file.st_mode))
      continue;
    if (size == whole)
      place->parent = step.file;
    // The host's folders that others cannot search are withheld, unless they lead to what the user has named.
    bool open = !swk_is_private(&step.file) || swk_leads_to_working_folder(&step.file);
    if (!open && !grants(step.user, &step.file, X_OK))
      return EACCES;
    if (open && !climbs)
      break;
  }
  return follows && S_ISLNK(place->file.st_mode) ? follow(folder, path, whole, place, links) : 0;
}

// In the in-place loop each execution starts from the same files, so what one has found holds for the others.
#define REMEMBERED 512
static struct found {
  uint64_t key;
  int error;
  struct place place;
} * found;

void swk_permissions_prepare(void *(*lasting_pages)(size_t)) {
  found = lasting_pages(REMEMBERED * sizeof *found);
}

static int find_once(int folder, const char *path, bool follows, struct place *place) {
  if (!found || (folder != AT_FDCWD && *path != '/') || !swk_files_untouched())
    return find(folder, path, follows, place, 0);
  uint64_t key = swk_mix(swk_user_digest(place->user) + follows);
  for (size_t i = 0; i < PATH_MAX && path[i]; i++)
    key = (key ^ (uint8_t)path[i]) * 0x100000001b3;
  key = swk_mix(key);
  struct found *entry = &found[key % REMEMBERED];
  if (entry->key != key) {
    int error = find(folder, path, follows, place, 0);
    // The execution may be ended at any moment.
    STORE(entry->key, 0);
    entry->error = error;
    entry->place = *place;
    STORE(entry->key, key);
  }
  *place = entry->place;
  return entry->error;
}

static int find_as(struct swk_user user, int folder, const char *path, int flags, struct place *place) {
  *place = (struct place){.user = user};
  int error = path && user.id ? find_once(folder, path, !(flags & AT_SYMLINK_NOFOLLOW), place) : 0;
  if (place->file.st_mode && !*path && !(flags & AT_EMPTY_PATH))
    place->file.st_mode = 0;
  return error;
}

static int find_at(int folder, const char *path, int flags, struct place *place) {
  return find_as(swk_file_user(), folder, path, flags, place);
}

static int need(int folder, const char *path, const struct place *place, int wanted) {
  const struct stat *file = &place->file;
  return file->st_mode && !grants(place->user, file, wanted) && has_owners(folder, path, file) ? EACCES : 0;
}

static int need_folder(int folder, const char *path, const struct place *place) {
  if (!place->parent.st_mode || grants(place->user, &place->parent, W_OK | X_OK))
    return 0;
  SWK_FOLDER_OF(above, path);
  return has_owners(folder, above, &place->parent) ? EACCES : 0;
}

static int need_to_remove(int folder, const char *path, const struct place *place) {
  bool guarded = (place->parent.st_mode & S_ISVTX) && swk_is_private(&place->parent) &&
                 !owns(place->user, &place->file) && !owns(place->user, &place->parent);
  return need_folder(folder, path, place) ?: guarded ? EPERM : 0;
}

int swk_may_find(int folder, const char *path, int flags) {
  struct place place;
  return find_at(folder, path, flags, &place);
}

int swk_may_access(int folder, const char *path, int wanted, int flags) {
  struct place place;
  int error = find_as(flags & AT_EACCESS ? swk_file_user() : swk_real_user(), folder, path, flags, &place);
  return error ?: need(folder, path, &place, wanted & (R_OK | W_OK | X_OK));
}

// For a folder. A null path stands for the one that is open.
int swk_may_enter(int folder, const char *path, int wanted) {
  struct place place;
  int error = find_at(folder, path ?: "", path ? 0 : AT_EMPTY_PATH, &place);
  return error || !S_ISDIR(place.file.st_mode) ? error : need(folder, path ?: "", &place, wanted);
}

int swk_may_open(int folder, const char *path, int flags) {
  struct place place;
  bool fresh = (flags & O_CREAT) && (flags & O_EXCL), nameless = (flags & O_TMPFILE) == O_TMPFILE;
  int error = find_at(folder, path, fresh || (flags & O_NOFOLLOW) ? AT_SYMLINK_NOFOLLOW : 0, &place);
  mode_t mode = place.file.st_mode;
  if (error || (flags & O_PATH))
    return error;
  if (!mode)
    return flags & O_CREAT ? need_folder(folder, path, &place) : 0;
  int access = flags & O_ACCMODE;
  int wanted = (access != O_WRONLY ? R_OK : 0) | (access != O_RDONLY || (flags & O_TRUNC) ? W_OK : 0);
  if (nameless && S_ISDIR(mode))
    return need(folder, path, &place, W_OK | X_OK);
  bool wrong_kind = S_ISDIR(mode) ? (wanted & W_OK) || (flags & O_CREAT) : flags & O_DIRECTORY;
  return fresh || wrong_kind ? 0 : need(folder, path, &place, wanted);
}

int swk_may_make(int folder, const char *path) {
  struct place place;
  int error = find_at(folder, path, AT_SYMLINK_NOFOLLOW, &place);
  return error || place.file.st_mode ? error : need_folder(folder, path, &place);
}

int swk_may_remove(int folder, const char *path) {
  struct place place;
  int error = find_at(folder, path, AT_SYMLINK_NOFOLLOW, &place);
  return error || !place.file.st_mode ? error : need_to_remove(folder, path, &place);
}

int swk_may_rename(int from_folder, const char *from, int to_folder, const char *to) {
  struct place old, new;
  int error = find_at(from_folder, from, AT_SYMLINK_NOFOLLOW, &old)
                  ?: find_at(to_folder, to, AT_SYMLINK_NOFOLLOW, &new);
  if (error || !old.file.st_mode || !new.parent.st_mode || old.file.st_ino == new.file.st_ino)
    return error;
  // A folder that moves has its ".." rewritten.
  bool moves_folder = S_ISDIR(old.file.st_mode) && old.parent.st_ino != new.parent.st_ino;
  error = need_to_remove(from_folder, from, &old);
  if (!error)
    error = new.file.st_mode ? need_to_remove(to_folder, to, &new) : need_folder(to_folder, to, &new);
  return !error && moves_folder ? need(from_folder, from, &old, W_OK) : error;
}

// For a file's mode and times. Anyone who may write to it may set its times to now.
int swk_may_change(int folder, const char *path, int flags, bool writing_suffices) {
  struct place place;
  int error = find_at(folder, path, flags, &place);
  if (error || !place.file.st_mode || owns(place.user, &place.file) || !has_owners(folder, path, &place.file))
    return error;
  return writing_suffices ? need(folder, path, &place, W_OK) : EPERM;
}
