// Runs itself again, and counts lines in a variable that has the name of a function of libc.
#include "net.h"

int stat;

int main(int argc, char **argv) {
  if (argc == 1)
    execl("/proc/self/exe", argv[0], "again", NULL);
  for (char line[LINE]; read_line(0, line);)
    dprintf(1, "%d\n", ++stat);
}
