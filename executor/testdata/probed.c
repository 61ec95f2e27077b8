// Works on each message, and can look at its own code. With LIBRARY it is the part that works, with PROGRAM
// the part that listens, and with neither both. Given an argument, it forbids itself to change code.
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

unsigned work(const char *message, int size);

#ifndef PROGRAM
#define HIDDEN __attribute__((visibility("hidden")))
extern HIDDEN char __start_probed[], __stop_probed[];
static char first_code[1 << 16];
static volatile unsigned sum, rounds[] = {1, 2, 3, 5, 9, 20, 100, 256, 1024};
static volatile double real;

// It has edges with each class of counts, among them some that would wrap to 0, and a table of jumps.
__attribute__((section("probed"), noinline)) static void churn(const char *message, int size) {
  // clang-format off
#define REPEAT(n) for (unsigned i = 0; i <= rounds[n]; i++) sum = sum * 31 + message[i % size];
  REPEAT(0) REPEAT(1) REPEAT(2) REPEAT(3) REPEAT(4) REPEAT(5) REPEAT(6) REPEAT(7) REPEAT(8)
  for (int i = 0; i < size; i++) {
    switch (message[i]) {
    case 'a': sum += 3; break;
    case 'b': sum ^= 0x12345678; break;
    case 'c': real = real * 1.5 + sum; break;
    case 'd': sum += (uint64_t)real >> 3; break;
    case 'e': sum = 0x9e3779b97f4a7c15 * sum >> 32; break;
    case 'f': sum /= size; break;
    case 'g': sum += *(volatile int *)(uintptr_t)rounds[0]; break;
    case 'h': *(volatile char *)__start_probed = first_code[0]; break;
    }
  }
  // clang-format on
}

__attribute__((constructor)) static void keep_code(void) {
  memcpy(first_code, __start_probed, __stop_probed - __start_probed);
}

// It ends in a comparison, after which no probe for an edge covers its trace.
__attribute__((section("probed"), noinline)) static int is_long(int size) { return size > 4; }

// Hashes what the last calls have left on the stack.
__attribute__((noinline, no_sanitize("address"))) static unsigned leftovers(void) {
  uint64_t words[32], hash = 0;
  __asm__ volatile("" : : "r"(words) : "memory");
  for (int i = 0; i < 32; i++)
    hash = hash * 31 + words[i];
  return hash;
}

extern HIDDEN void __sanitizer_cov_trace_pc(void), __sanitizer_cov_trace_const_cmp4(uint32_t, uint32_t);

// Counts the calls to a probe, direct or through the GOT, that have become jumps.
static int count_replaced(const void *probe) {
  int count = 0;
  for (long i = 1; i + 5 <= __stop_probed - __start_probed; i++) {
    int32_t distance;
    memcpy(&distance, first_code + i + 1, sizeof distance);
    char *target = __start_probed + i + 5 + distance;
    if (first_code[i] != __start_probed[i] && __start_probed[i] == '\xe9')
      count += (first_code[i] == '\xe8' ? target : first_code[i] == 0x15 ? *(char **)target : NULL) == probe;
  }
  return count;
}

// The message ? crashes unless the code is as it was built, and ! unless both kinds of probes have gone from
// it.
unsigned work(const char *message, int size) {
  if (*message == '?' && memcmp(first_code, __start_probed, __stop_probed - __start_probed))
    abort();
  if (*message == '!' &&
      (count_replaced(__sanitizer_cov_trace_pc) < 9 || !count_replaced(__sanitizer_cov_trace_const_cmp4)))
    abort();
  churn(message, size);
  sum += leftovers();
  sum += is_long(size);
  return sum + leftovers();
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv) {
  (void)argv;
  enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
  if (argc > 1 && prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
    return 1;
  struct sockaddr_in address = {AF_INET, htons(2200), {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
    return 1;
  for (char message[256];;) {
    int client = accept(listener, NULL, NULL);
    for (int size; (size = read(client, message, sizeof message)) > 0;)
      dprintf(client, "%u\n", work(message, size));
    close(client);
  }
}
#endif
