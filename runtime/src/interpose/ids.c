// User and group IDs. The sandbox maps only one of each, so changing them is emulated, by the kernel's rules:
// servers check that they cannot get root back.
#include "files.h"

struct ids {
  uint32_t real, effective, saved, files;
};

static struct credentials {
  struct ids user, group;
  // The effective capabilities that a user other than root has asked for.
  uint32_t capabilities;
  size_t group_count;
  gid_t groups[256];
} credentials;

// Leaves the IDs in the Task, where the program after an exec finds them. Supplementary groups are forgotten.
void swk_ids_publish(void) {
  uint32_t *ids = swk_task()->ids;
  swk_copy(ids, &credentials.user, offsetof(struct ids, files));
  swk_copy(ids + 3, &credentials.group, offsetof(struct ids, files));
}

// Every file appears to be root's, so a set-ID bit on the program gives root's ID.
void swk_ids_start(const struct swk_task *before_exec) {
  uint32_t uid = swk->settings.uid, gid = swk->settings.gid;
  credentials = (struct credentials){.user = {uid, uid, uid, uid}, .group = {gid, gid, gid, gid}};
  if (!before_exec)
    return;
  struct stat program = {0};
  // A server may have a variable that is called stat.
  fstatat(AT_FDCWD, "/proc/self/exe", &program, 0);
  const uint32_t *ids = before_exec->ids;
  uid = program.st_mode & S_ISUID ? 0 : ids[1];
  gid = program.st_mode & S_ISGID ? 0 : ids[4];
  credentials = (struct credentials){.user = {ids[0], uid, uid, uid}, .group = {ids[3], gid, gid, gid}};
}

static bool privileged(void) { return credentials.user.effective == 0; }

static bool allowed(const struct ids *ids, uint32_t id) {
  return privileged() || id == SAME || id == ids->real || id == ids->effective || id == ids->saved;
}

static int set_three(struct ids *ids, uint32_t real, uint32_t effective, uint32_t saved) {
  if (!allowed(ids, real) || !allowed(ids, effective) || !allowed(ids, saved))
    return swk_fail(EPERM);
  effective = effective == SAME ? ids->effective : effective;
  if (ids == &credentials.user && !effective)
    credentials.capabilities = 0;
  *ids =
      (struct ids){real == SAME ? ids->real : real, effective, saved == SAME ? ids->saved : saved, effective};
  swk_ids_publish();
  return 0;
}

static int set_two(struct ids *ids, uint32_t real, uint32_t effective) {
  bool saves = real != SAME || (effective != SAME && effective != ids->real);
  return set_three(ids, real, effective, !saves ? SAME : effective != SAME ? effective : ids->effective);
}

static int set_one(struct ids *ids, uint32_t id) {
  return privileged() ? set_three(ids, id, id, id) : set_three(ids, SAME, id, SAME);
}

// As setfsuid does, this returns the ID from before, whether it may change that or not.
static int set_for_files(struct ids *ids, uint32_t id) {
  uint32_t before = ids->files;
  if (id != SAME && allowed(ids, id))
    ids->files = id;
  return before;
}

static int get_three(const struct ids *ids, uint32_t *real, uint32_t *effective, uint32_t *saved) {
  *real = ids->real;
  *effective = ids->effective;
  *saved = ids->saved;
  return 0;
}

// clang-format off
#define DEFINE(id, member) \
  INTERPOSE uint32_t get##id(void) { return EMULATED ? credentials.member.real : REAL(get##id)(); } \
  INTERPOSE uint32_t gete##id(void) { return EMULATED ? credentials.member.effective : REAL(gete##id)(); } \
  INTERPOSE int getres##id(uint32_t *r, uint32_t *e, uint32_t *s) { \
    return EMULATED ? get_three(&credentials.member, r, e, s) : REAL(getres##id)(r, e, s); } \
  INTERPOSE int set##id(uint32_t e) { return EMULATED ? set_one(&credentials.member, e) : REAL(set##id)(e); } \
  INTERPOSE int sete##id(uint32_t e) { \
    return EMULATED ? set_three(&credentials.member, SAME, e, SAME) : REAL(sete##id)(e); } \
  INTERPOSE int setfs##id(uint32_t f) { return EMULATED ? set_for_files(&credentials.member, f) : REAL(setfs##id)(f); } \
  INTERPOSE int setre##id(uint32_t r, uint32_t e) { \
    return EMULATED ? set_two(&credentials.member, r, e) : REAL(setre##id)(r, e); } \
  INTERPOSE int setres##id(uint32_t r, uint32_t e, uint32_t s) { \
    return EMULATED ? set_three(&credentials.member, r, e, s) : REAL(setres##id)(r, e, s); }
DEFINE(uid, user)
DEFINE(gid, group)
// clang-format on

INTERPOSE int setgroups(size_t count, const gid_t *groups) {
  if (!EMULATED)
    return REAL(setgroups)(count, groups);
  if (!privileged())
    return swk_fail(EPERM);
  credentials.group_count = MIN(count, COUNT(credentials.groups));
  swk_copy(credentials.groups, groups, credentials.group_count * sizeof *groups);
  return 0;
}

INTERPOSE int getgroups(int room, gid_t *groups) {
  if (!EMULATED)
    return REAL(getgroups)(room, groups);
  size_t count = credentials.group_count;
  if (room < 0 || (room && (size_t)room < count))
    return swk_fail(EINVAL);
  swk_copy(groups, credentials.groups, room ? count * sizeof *groups : 0);
  return count;
}

INTERPOSE int initgroups(const char *user, gid_t group) {
  if (!EMULATED)
    return REAL(initgroups)(user, group);
  gid_t groups[COUNT(credentials.groups)];
  int count = COUNT(groups);
  getgrouplist(user, group, groups, &count);
  return setgroups(MIN((size_t)count, COUNT(groups)), groups);
}

// Only the capabilities for files matter, and they are all in the first word.
int swk_set_capabilities(const void *data) {
  if (data && !privileged())
    credentials.capabilities = ((const struct __user_cap_data_struct *)data)->effective;
  return 0;
}

INTERPOSE int capset(void *header, const void *data) {
  return EMULATED ? swk_set_capabilities(data) : REAL(capset)(header, data);
}

struct swk_user swk_file_user(void) {
  return (struct swk_user){credentials.user.files, credentials.group.files, credentials.capabilities};
}

struct swk_user swk_real_user(void) {
  return (struct swk_user){credentials.user.real, credentials.group.real, 0};
}

bool swk_in_group(struct swk_user user, gid_t group) {
  for (size_t i = 0; i < credentials.group_count; i++)
    if (credentials.groups[i] == group)
      return true;
  return group == user.group;
}

// Returns a hash of all that decides what a user may do.
uint64_t swk_user_digest(struct swk_user user) {
  uint64_t digest = swk_mix((uint64_t)user.id << 32 | user.group) + user.capabilities;
  for (size_t i = 0; i < credentials.group_count; i++)
    digest = swk_mix(digest) + credentials.groups[i];
  return swk_mix(digest);
}
