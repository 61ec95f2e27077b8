// Spares libc's frequent system calls their signal, which costs far more than most of them do. Where the
// instruction before a call loads its number, that one becomes a jump to a stub, which goes to swk_dispatch
// and returns behind the call. The call itself stays, for threads that are in it and for other ways to it.
#ifdef __x86_64__
#include "private.h"

#include <gnu/libc-version.h>

// Changing the code costs about as much as this many signals.
#define PATIENCE 16
enum { LOAD_NUMBER = 0xb8, JUMP = 0xe9, OTHER_REGISTERS = 0x41, JUMP_SIZE = 5, CALL_SIZE = 2 };

struct __attribute__((packed)) stub {
  // lea -128(%rsp), %rsp, which steps over the red zone; mov $behind, %rcx
  uint8_t a[7];
  uintptr_t behind;
  // push %rcx; mov $number, %eax
  uint8_t b[2];
  uint32_t number;
  // mov $target, %r11
  uint8_t c[2];
  uintptr_t target;
  // jmp *%r11
  uint8_t d[3];
};

static struct shortcuts {
  struct swk_range libc;
  struct stub *stubs;
  size_t count;
  // How often the calls have come as signals, by a hash of their addresses.
  uint8_t signals[1024];
} * shortcuts;

// Keeps all registers that a system call does, but for the upper halves of vectors, which libc has no use
// for.
void swk_shortcut(void);
// clang-format off
#define EACH_VECTOR(move) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n" move "\n.endr\n"
__asm__(".text\n.hidden swk_shortcut\n.globl swk_shortcut\nswk_shortcut:\n"
        ".cfi_startproc\n.cfi_def_cfa_offset 136\n.cfi_offset rip, -136\n"
        "push %rbp\n.cfi_def_cfa_offset 144\n.cfi_offset rbp, -144\nmov %rsp, %rbp\n.cfi_def_cfa_register rbp\n"
        ".irp r, r9, r8, r10, rdx, rsi, rdi\npush %\\r\n.endr\n"
        "mov %rax, %rdi\nmov %rsp, %rsi\nxor %edx, %edx\nand $-16, %rsp\nsub $256, %rsp\n"
        EACH_VECTOR("movaps %xmm\\n, 16 * \\n(%rsp)")
        "call swk_dispatch\n"
        EACH_VECTOR("movaps 16 * \\n(%rsp), %xmm\\n")
        "lea -48(%rbp), %rsp\n.irp r, rdi, rsi, rdx, r10, r8, r9, rbp\npop %\\r\n.endr\n"
        ".cfi_def_cfa rsp, 136\nret $128\n.cfi_endproc\n");
// clang-format on

void swk_shortcuts_prepare(void) {
  shortcuts = swk_loop_pages(sizeof *shortcuts);
  shortcuts->stubs = swk_loop_pages(PAGE);
  shortcuts->libc = swk_code_around(gnu_get_libc_version());
}

// These need the registers of the signal's frame, or leave the thread's stack.
static bool needs_signal(long number) {
  return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_madvise ||
         number == SYS_exit;
}

void swk_shortcuts_note(long number, uintptr_t behind) {
  struct __attribute__((packed, may_alias)) {
    uint8_t prefix, opcode;
    int32_t operand;
  } *load = (void *)(behind - CALL_SIZE - JUMP_SIZE - 1);
  struct stub *stub = &shortcuts->stubs[shortcuts->count];
  int64_t distance = (uintptr_t)stub - (behind - CALL_SIZE);
  if ((uintptr_t)load < shortcuts->libc.start || behind > shortcuts->libc.end ||
      load->prefix == OTHER_REGISTERS || load->opcode != LOAD_NUMBER || load->operand != number ||
      needs_signal(number) || ++shortcuts->signals[swk_mix(behind) % COUNT(shortcuts->signals)] < PATIENCE ||
      shortcuts->count == PAGE / sizeof *stub || distance != (int32_t)distance ||
      !swk_code_protect(stub, sizeof *stub, PROT_WRITE))
    return;
  *stub = (struct stub){{0x48, 0x8d, 0x64, 0x24, 0x80, 0x48, 0xb9},
                        behind,
                        {0x51, LOAD_NUMBER},
                        number,
                        {0x49, 0xbb},
                        (uintptr_t)swk_shortcut,
                        {0x41, 0xff, 0xe3}};
  shortcuts->count++;
  if (swk_code_protect(load, sizeof *load, PROT_WRITE)) {
    load->opcode = JUMP;
    load->operand = distance;
  }
  if (!swk_code_protect(load, sizeof *load, 0) || !swk_code_protect(stub, sizeof *stub, 0))
    swk_spoil("has code that cannot be protected");
}
#endif
