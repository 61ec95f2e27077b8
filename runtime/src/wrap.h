// SWK_WRAP(name, sends, buffer) defines __wrap_name, which reports the call and then jumps to the real
// function with every argument as it was. buffer is the index of an integer or pointer argument, or -1.
#pragma once

// clang-format off
#define SWK_WRAP_START(name) \
  ".pushsection .text\n.globl __wrap_" #name "\n.hidden __wrap_" #name "\n" \
  "__wrap_" #name ":\n.cfi_startproc\n"
#define SWK_WRAP_END ".cfi_endproc\n.popsection\n"

#if defined(__x86_64__)
#define SWK_WRAP(name, sends, buffer) __asm__(SWK_WRAP_START(name) \
  "sub $184, %rsp\n.cfi_adjust_cfa_offset 184\n" \
  ".set at, 0\n.irp r, rdi, rsi, rdx, rcx, r8, r9, rax\nmov %\\r, at(%rsp)\n.set at, at + 8\n.endr\n" \
  ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups %xmm\\n, 56 + 16 * \\n(%rsp)\n.endr\n" \
  "mov $" #sends ", %edi\nxor %esi, %esi\n" \
  ".if " #buffer " >= 0\nmov 8 * " #buffer "(%rsp), %rsi\n.endif\n" \
  "call __statewalk_wrapped\n" \
  ".set at, 0\n.irp r, rdi, rsi, rdx, rcx, r8, r9, rax\nmov at(%rsp), %\\r\n.set at, at + 8\n.endr\n" \
  ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\nmovups 56 + 16 * \\n(%rsp), %xmm\\n\n.endr\n" \
  "add $184, %rsp\n.cfi_adjust_cfa_offset -184\n" \
  "jmp *__real_" #name "@GOTPCREL(%rip)\n" SWK_WRAP_END);
#else
#error "TRACE_CUSTOM_SEND and TRACE_CUSTOM_RECEIVE need x86-64"
#endif
// clang-format on
