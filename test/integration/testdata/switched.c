// Serves its client on a stack that is an array of main's, to which it switches by itself.
#include "net.h"

static volatile char *below;
static int client;

static void serve(void) {
  char line[64];
  while (read(client, line, sizeof line) > 0)
    write(client, below[0] ? "intact\n" : "zeroed\n", 7);
  _exit(0);
}

static __attribute__((noinline)) void switch_to(char *top) {
  volatile char own[64] = "x";
  below = own;
  __asm__ volatile("mov %0, %%rsp\ncall *%1" : : "r"(top), "r"(serve) : "memory");
}

int main(void) {
  _Alignas(16) char stack[16 << 10];
  client = accept(listen_on(AF_INET, SOCK_STREAM), NULL, NULL);
  switch_to(stack + sizeof stack);
}
