// What ids.c, owners.c, permissions.c and paths.c share. The sandbox has one real user, who may do
// anything to the private files: the server's writable copies. These make it look as if there were many
// users, by the kernel's rules, so that a server that gives up root is treated as it would be outside.
//
// The checks are in libc's functions that take a path. They do not bind raw system calls, exec, Unix sockets,
// what libc opens for itself (as in glob and realpath), or programs without the runtime. ACLs are ignored.
#pragma once

#include "private.h"

#define EMULATED swk_has(SWK_FEATURE_SANDBOX)
// As an ID in an argument, this asks for no change.
#define SAME ((uint32_t)-1)

// ids.c. The file user is the one that counts for files, and the real user the one that access asks for.
struct swk_user {
  uid_t id;
  gid_t group;
  uint32_t capabilities;
};
struct swk_user swk_file_user(void);
struct swk_user swk_real_user(void);
bool swk_in_group(struct swk_user user, gid_t group);
uint64_t swk_user_digest(struct swk_user user);
static inline bool swk_capable(struct swk_user user, int capability) {
  return !user.id || (user.capabilities >> capability & 1);
}

// owners.c. swk_status is fstatat with the emulated owner. It returns the error, and keeps errno.
int swk_status(int folder, const char *path, struct stat *status, int flags);
bool swk_is_private(const struct stat *status);
bool swk_leads_to_working_folder(const struct stat *status);
void swk_made(int folder, const char *path);

// permissions.c. Each returns the error that the emulated user is due, or 0 to leave the call to the kernel.
// flags are those of the *at calls, or of open.
int swk_may_find(int folder, const char *path, int flags);
int swk_may_access(int folder, const char *path, int wanted, int flags);
int swk_may_enter(int folder, const char *path, int wanted);
int swk_may_open(int folder, const char *path, int flags);
int swk_may_make(int folder, const char *path);
int swk_may_remove(int folder, const char *path);
int swk_may_rename(int from_folder, const char *from, int to_folder, const char *to);
int swk_may_change(int folder, const char *path, int flags, bool writing_suffices);

// paths.c. swk_refuse fails a call with an error from above, and swk_note_failure follows one that the
// kernel has failed.
int swk_refuse(int error, int folder, const char *path, bool writes);
void swk_note_failure(int folder, const char *path, bool writes);
int swk_stream_flags(const char *mode);

// Returns the size of a path without its last name.
static inline size_t swk_folder_size(const char *path, size_t size) {
  while (size > 1 && path[size - 1] == '/')
    size--;
  while (size && path[size - 1] != '/')
    size--;
  return size;
}

// Declares a string that is a path without its last name, and so may be empty.
#define SWK_FOLDER_OF(name, path)                                                                            \
  char name[swk_folder_size(path, strlen(path)) + 1];                                                        \
  swk_copy(name, path, sizeof name - 1);                                                                     \
  name[sizeof name - 1] = 0

static inline bool swk_unprivileged(void) { return EMULATED && swk_file_user().id; }

// SWK_CHECKED makes a call on a path, unless `check` gives an error for the emulated user. It then notes a
// failure, or the owner of a new file. The call returns `failure` if it fails, and `effect` is one of these.
enum { SWK_READS, SWK_WRITES, SWK_MAKES };
#define SWK_CHECKED(check, folder, path, effect, failure, call)                                              \
  ({                                                                                                         \
    int refusal = swk_unprivileged() ? (check) : 0, does = EMULATED ? (effect) : SWK_READS;                  \
    __typeof__(call) outcome = refusal ? (swk_refuse(refusal, folder, path, does), failure) : (call);        \
    if (!refusal && outcome == failure)                                                                      \
      swk_note_failure(folder, path, does);                                                                  \
    else if (!refusal && does == SWK_MAKES)                                                                  \
      swk_made(folder, path);                                                                                \
    outcome;                                                                                                 \
  })

static inline int swk_open_effect(int flags) {
  return flags & O_CREAT ? SWK_MAKES : (flags & O_ACCMODE) != O_RDONLY ? SWK_WRITES : SWK_READS;
}

#define SWK_CHECKED_STREAM(path, mode, call)                                                                 \
  SWK_CHECKED(swk_may_open(AT_FDCWD, path, swk_stream_flags(mode)), AT_FDCWD, path,                          \
              swk_open_effect(swk_stream_flags(mode)), NULL, call)
