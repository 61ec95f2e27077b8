// One int in a global struct of 36 KiB; text. A trace ring, a program counter, counters and the last reply.
#include "suite.h"

// A debugger's remote stub, for a simulated processor.
enum { NO_PROCESS, EXTENDED, STOPPED, RUNNING, TRACING };

static struct {
  int fd;
  uint32_t pc;
  uint64_t cycles;
  unsigned frames;
  struct {
    uint64_t at;
    uint32_t pc, length;
  } trace[2048];
  int mode;
  unsigned packets, rejected;
  char in[2048], out[2048];
} stub;

static void run_for(unsigned instructions) {
  stub.pc += 4 * instructions;
  stub.cycles += 3 * instructions;
  if (stub.mode != TRACING)
    return;
  unsigned slot = stub.frames++ % COUNT(stub.trace);
  stub.trace[slot].at = now_ns();
  stub.trace[slot].pc = stub.pc;
  stub.trace[slot].length = instructions;
}

static const char *enter(int mode, const char *reply) {
  stub.mode = mode;
  return reply;
}

static bool got(const char *packet) { return strcmp(stub.in, packet) == 0; }
static bool begins(const char *prefix) { return strncmp(stub.in, prefix, strlen(prefix)) == 0; }

static const char *handle(void) {
  if (begins("qSupported"))
    return "PacketSize=800";
  switch (stub.mode) {
  case NO_PROCESS:
    if (got("!"))
      return enter(EXTENDED, "OK");
    break;
  case EXTENDED:
    if (begins("vAttach;") || begins("vRun;")) {
      stub.pc = 0x8000;
      return enter(STOPPED, "S05");
    }
    if (got("?"))
      return "W00";
    break;
  case STOPPED:
    if (got("s"))
      run_for(1);
    if (got("s") || got("?"))
      return "S05";
    if (got("c") || got("QTStart"))
      return enter(got("c") ? RUNNING : TRACING, "OK");
    if (got("k") || got("D"))
      return enter(EXTENDED, "OK");
    break;
  default:
    run_for(250);
    if (got("vCtrlC"))
      return enter(STOPPED, "S02");
    if (got("qTStatus"))
      return stub.mode == TRACING ? "T1" : "T0";
    if (got("QTStop") && stub.mode == TRACING)
      return enter(RUNNING, "OK");
  }
  stub.rejected++;
  return "E01";
}

int main(void) {
  for (int listener = open_listener();;) {
    stub.fd = next_client(listener);
    stub.mode = NO_PROCESS;
    for (;;) {
      TRUTH("%s", NAME(stub.mode, "new", "extended", "stopped", "running", "tracing"));
      if (!receive_line(stub.fd, stub.in, sizeof stub.in))
        break;
      stub.packets++;
      const char *reply = handle();
      int size = snprintf(stub.out, sizeof stub.out, "%s pc:%08x\n", reply, stub.pc);
      transmit(stub.fd, stub.out, size);
    }
    close(stub.fd);
  }
}
