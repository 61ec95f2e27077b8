// Makes the call on files that each message names, and replies with errno. Its arguments are messages too,
// which it carries out before it listens, and which must succeed.
#define _GNU_SOURCE
#include "net.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <utime.h>

static int opened(int fd) { return fd < 0 ? -1 : close(fd); }

static int keep_capability(uid_t user, int capability) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct data[2] = {{1u << capability, 1u << capability, 0}};
  return prctl(PR_SET_KEEPCAPS, 1) || setuid(user) || syscall(SYS_capset, &header, data);
}

static int owned_by(const char *path, unsigned user) {
  struct stat status;
  return lstat(path, &status) ? -1 : status.st_uid == user ? 0 : (errno = EDOM, -1);
}

// open's flags are not known while compiling, so a fortified build calls another function.
static int call(const char *name, char *a, const char *b) {
  long first = atol(a), octal = strtol(b, NULL, 8), number = atol(b);
  struct stat status;
  FILE *stream;
  DIR *folder;
  // clang-format off
  return is(name, "user") ? seteuid(0) || setegid(first) || seteuid(first)
    : is(name, "real") ? setreuid(first, 0)
    : is(name, "fsuid") ? (setfsuid(first), 0)
    : is(name, "groups") ? setgroups(1, &(gid_t){first})
    : is(name, "keep") ? keep_capability(first, number)
    : is(name, "read") ? opened(open(a, O_RDONLY | number))
    : is(name, "write") ? opened(open(a, O_WRONLY))
    : is(name, "create") ? opened(openat(AT_FDCWD, a, O_WRONLY | O_CREAT, octal))
    : is(name, "fopen") ? ((stream = fopen(a, b)) ? fclose(stream) : -1)
    : is(name, "list") ? ((folder = opendir(a)) ? closedir(folder) : -1)
    : is(name, "temp") ? opened(mkstemp(a))
    : is(name, "stat") ? stat(a, &status)
    : is(name, "owner") ? owned_by(a, number)
    : is(name, "access") ? access(a, octal)
    : is(name, "eaccess") ? eaccess(a, octal)
    : is(name, "mkdir") ? mkdir(a, octal)
    : is(name, "rmdir") ? rmdir(a)
    : is(name, "unlink") ? unlink(a)
    : is(name, "remove") ? remove(a)
    : is(name, "rename") ? rename(a, b)
    : is(name, "symlink") ? symlink(a, b)
    : is(name, "truncate") ? truncate(a, 0)
    : is(name, "touch") ? utime(a, number ? &(struct utimbuf){number, number} : NULL)
    : is(name, "chmod") ? chmod(a, octal)
    : is(name, "chown") ? chown(a, number, -1)
    : is(name, "chgrp") ? chown(a, -1, number)
    : is(name, "chdir") ? chdir(a)
    : is(name, "chroot") ? chroot(a)
    : (errno = ENOSYS, -1);
  // clang-format on
}

static int carry_out(const char *line) {
  char name[LINE] = "", a[LINE] = "", b[LINE] = "";
  sscanf(line, "%255s %255s %255s", name, a, b);
  return call(name, a, b) ? errno : 0;
}

int main(int argc, char **argv) {
  umask(0);
  for (int i = 1; i < argc; i++)
    if (carry_out(argv[i]))
      return 1;
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  for (char line[LINE]; read_line(client, line);)
    dprintf(client, "%d", carry_out(line));
  return 0;
}
