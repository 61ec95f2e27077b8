// Defines, with another meaning, each name that the test lists in NAMES. With LIBRARY that is all it does.
// The server itself counts lines, by way of functions that the runtime has no interest in.
#ifndef SERVER_ONLY
#ifdef VARIABLES
#define DEFINE(name) long own_##name __asm__(#name) = 7;
#else
#define DEFINE(name)                                                                                         \
  long own_##name(long key) __asm__(#name);                                                                  \
  long own_##name(long key) {                                                                                \
    if (key != 0x5eed)                                                                                       \
      __builtin_trap();                                                                                      \
    return 7;                                                                                                \
  }
#endif
NAMES(DEFINE)
#endif

#include <arpa/inet.h>
#include <stdio.h>

#ifdef LIBRARY
void complain(void) { perror("a name has another value"); }
#else
static int intact(void) {
#ifdef VARIABLES
#define CHECK(name)                                                                                          \
  extern long own_##name __asm__(#name);                                                                     \
  if (own_##name != 7)                                                                                       \
    return 0;
#else
#define CHECK(name)                                                                                          \
  long own_##name(long key) __asm__(#name);                                                                  \
  if (own_##name(0x5eed) != 7)                                                                               \
    return 0;
#endif
  NAMES(CHECK)
  return 1;
}

static void serve(FILE *in, FILE *out) {
  for (int c, lines = 0; (c = fgetc(in)) != EOF;) {
    if (c == '!')
      *(volatile int *)0 = 1;
    if (c == '\n')
      fprintf(out, "%d\n", ++lines * intact()), fflush(out);
  }
}

int main(void) {
#ifdef INETD
  serve(stdin, stdout);
#else
  struct sockaddr_in address = {AF_INET, htons(2200), {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
    return 1;
  for (;;) {
    int client = accept(listener, NULL, NULL);
    FILE *in = fdopen(client, "r");
    serve(in, fdopen(client, "w"));
    fclose(in);
  }
#endif
}
#endif
