#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static long state[16];

void *library_state(void) { return state[15] ? NULL : state; }

// I/O that the interposers cannot see, for TRACE_CUSTOM_*.
long library_receive(int fd, char *buffer) { return syscall(SYS_read, fd, buffer, 256); }

long library_send(double scale, int fd, const char *text) {
  return syscall(SYS_write, fd, text, (long)(3 * scale));
}
