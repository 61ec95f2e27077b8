// glibc's stdio goes to the kernel without calling read or write. A stream on a socket, a pipe or a random
// device is therefore made with fopencookie, which covers every stdio function, the inline ones too.
#include "files.h"

static ssize_t stream_read(void *fd, char *buffer, size_t size) {
  return swk_read(SWK_CALL_STDIO_INPUT, (intptr_t)fd, buffer, size);
}

static ssize_t stream_write(void *fd, const char *buffer, size_t size) {
  size_t total = 0;
  while (total < size) {
    ssize_t part = swk_write(SWK_CALL_STDIO_OUTPUT, (intptr_t)fd, buffer + total, size - total);
    if (part <= 0)
      break;
    total += part;
  }
  return total;
}

static int stream_seek(void *fd, off64_t *offset, int whence) {
  *offset = lseek((intptr_t)fd, *offset, whence);
  return *offset < 0 ? -1 : 0;
}

static int stream_close(void *fd) { return REAL(close)((intptr_t)fd); }

static FILE *open_stream(int fd, const char *mode) {
  FILE *stream = fopencookie((void *)(intptr_t)fd, mode,
                             (cookie_io_functions_t){stream_read, stream_write, stream_seek, stream_close});
  if (stream) {
    stream->_fileno = fd;
    // freopen would follow the placeholder that glibc leaves here.
    stream->_wide_data = NULL;
  }
  return stream;
}

INTERPOSE FILE *fdopen(int fd, const char *mode) {
  return swk_role(fd) != SWK_FILE ? open_stream(fd, mode) : REAL(fdopen)(fd, mode);
}

INTERPOSE FILE *fopen(const char *path, const char *mode) {
  if (!swk_has(SWK_FEATURE_RANDOM) || !path || (strcmp(path, "/dev/urandom") && strcmp(path, "/dev/random")))
    return SWK_CHECKED_STREAM(path, mode, REAL(fopen)(path, mode));
  int fd = open(path, O_RDWR);
  return fd < 0 ? NULL : open_stream(fd, mode);
}
SYNONYM(fopen64, fopen);

// The server may move the client onto its standard input and output. They are replaced before anything, such
// as std::cout, can keep a pointer to the old ones.
void swk_stdio_start(void) {
  FILE *in = open_stream(STDIN_FILENO, "r"), *out = open_stream(STDOUT_FILENO, "w");
  stdin = in ? in : stdin;
  stdout = out ? out : stdout;
}

// The server's own buffer holds a copy of what passed through the stream's.
static void note(FILE *stream, const void *buffer, size_t size, bool sent) {
  if (swk_tracing() && size && swk_role(stream->_fileno) == SWK_CLIENT)
    swk_note_buffer(buffer, size, sent);
}

INTERPOSE char *fgets(char *buffer, int size, FILE *stream) {
  note(stream, buffer, size > 0 ? size : 0, false);
  return REAL(fgets)(buffer, size, stream);
}

INTERPOSE size_t fread(void *buffer, size_t size, size_t count, FILE *stream) {
  note(stream, buffer, size * count, false);
  return REAL(fread)(buffer, size, count, stream);
}

INTERPOSE ssize_t __getdelim(char **line, size_t *room, int delimiter, FILE *stream) {
  ssize_t size = REAL(getdelim)(line, room, delimiter, stream);
  if (size > 0)
    note(stream, *line, *room, false);
  return size;
}

INTERPOSE size_t fwrite(const void *buffer, size_t size, size_t count, FILE *stream) {
  note(stream, buffer, size * count, true);
  return REAL(fwrite)(buffer, size, count, stream);
}

INTERPOSE int fputs(const char *text, FILE *stream) {
  if (swk_tracing())
    note(stream, text, strlen(text), true);
  return REAL(fputs)(text, stream);
}

// glibc makes several system calls for one line, and in the in-place loop each of its own costs a signal.
// Returns -1 to leave the text to glibc.
static int print_at_once(int fd, const char *format, va_list args) {
  char text[1024];
  va_list copy;
  va_copy(copy, args);
  int size = vsnprintf(text, sizeof text, format, copy);
  va_end(copy);
  return size < 0 || size >= (int)sizeof text ? -1 : swk_write(SWK_CALL_DPRINTF, fd, text, size);
}

// flag is that of _FORTIFY_SOURCE, or 0.
INTERPOSE int __vdprintf_chk(int fd, int flag, const char *format, va_list args) {
  bool to_client = swk_role(fd) == SWK_CLIENT;
  int printed = to_client && swk_looping && !strstr(format, "%n") ? print_at_once(fd, format, args) : -1;
  if (printed >= 0)
    return printed;
  if (to_client)
    swk_before_send(SWK_CALL_DPRINTF);
  int size = flag ? REAL(__vdprintf_chk)(fd, flag, format, args) : REAL(vdprintf)(fd, format, args);
  if (to_client && size > 0)
    FETCH_ADD(swk->live.sent, size);
  if (to_client)
    swk_give_way();
  return size;
}

INTERPOSE int vdprintf(int fd, const char *format, va_list args) {
  return __vdprintf_chk(fd, 0, format, args);
}

INTERPOSE int dprintf(int fd, const char *format, ...) {
  va_list args;
  va_start(args, format);
  int size = __vdprintf_chk(fd, 0, format, args);
  va_end(args);
  return size;
}

INTERPOSE int __dprintf_chk(int fd, int flag, const char *format, ...) {
  va_list args;
  va_start(args, format);
  int size = __vdprintf_chk(fd, flag, format, args);
  va_end(args);
  return size;
}

INTERPOSE size_t __fread_chk(void *buffer, size_t room, size_t size, size_t count, FILE *stream) {
  size_t total;
  if (__builtin_mul_overflow(size, count, &total) || total > room)
    __chk_fail();
  return fread(buffer, size, count, stream);
}

// As in glibc, too large a size fails only when the line is too long as well.
INTERPOSE char *__fgets_chk(char *buffer, size_t room, int size, FILE *stream) {
  if (size <= 0 || (size_t)size <= room)
    return fgets(buffer, size, stream);
  char *line = fgets(buffer, room, stream);
  if (line && strlen(line) == room - 1 && !strchr(line, '\n') && getc(stream) != EOF)
    __chk_fail();
  return line;
}
