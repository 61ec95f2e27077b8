// Tells who owns a file that it gave away, one that was root's, and one that a client has had it make.
#include "net.h"
#include <fcntl.h>
#include <sys/stat.h>

static int owner(const char *path) {
  struct stat status;
  return stat(path, &status) ? -1 : (int)status.st_uid;
}

int main(void) {
  if (chmod(".", 0777) || mkdir("given", 0700) || chown("given", 5, 6) || mkdir("found", 0700))
    return 1;
  int client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  if (seteuid(7))
    return 1;
  for (char line[LINE]; read_line(client, line);)
    if (is(line, "MAKE"))
      dprintf(client, "%d", mkdir("made", 0700));
    else if (is(line, "DROP"))
      dprintf(client, "%d", rmdir("given") | rmdir("found") | rmdir("made"));
    else
      dprintf(client, "%d %d %d", owner("given"), owner("found"), owner("made"));
  return 0;
}
