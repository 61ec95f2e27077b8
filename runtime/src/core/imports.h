// Gives the runtime libc's own definition of each function that it calls by its plain name, even if the
// server defines that name. bind.go lists them in SWK_IMPORTS, each with its version, compiles this file, and
// leads the calls to swk_libc_NAME. That jumps to the address in the function's slot.
#include "private.h"

#define DECLARE(name, version) extern char __interceptor_##name[] __attribute__((weak));
SWK_IMPORTS(DECLARE)

#ifdef __x86_64__
void swk_import_late(void);

#define SLOT(name, version) void *swk_slot_##name = swk_import_late;
SWK_IMPORTS(SLOT)

// clang-format off
#define FUNCTION(name, code) \
  __asm__(".pushsection .text\n.globl " name "\n.hidden " name "\n.type " name ", @function\n" \
          name ":\n.cfi_startproc\n" code ".cfi_endproc\n.size " name ", . - " name "\n.popsection\n");

// Stands in for each function that is called before the runtime has started. r11 points to its slot.
FUNCTION("swk_import_late",
  ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax, r11, r11\npush %\\r\n.cfi_adjust_cfa_offset 8\n.endr\n"
  "call swk_resolve\n"
  ".irp r, r11, r11, rax, r9, r8, rcx, rdx, rsi, rdi\npop %\\r\n.cfi_adjust_cfa_offset -8\n.endr\n"
  "jmp *(%r11)\n")

#define JUMP(name, version) FUNCTION("swk_libc_" #name, "lea swk_slot_" #name "(%rip), %r11\njmp *(%r11)\n")
SWK_IMPORTS(JUMP)
// clang-format on

// Only libc has these versions, so the server's own libraries are passed over too.
void swk_imports_resolve(void) {
#define RESOLVE(name, version)                                                                               \
  swk_slot_##name = __interceptor_##name ? __interceptor_##name : dlvsym(RTLD_NEXT, #name, version);
  SWK_IMPORTS(RESOLVE)
}
#else
void swk_imports_resolve(void) {}
#endif
