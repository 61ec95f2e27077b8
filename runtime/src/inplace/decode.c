// Decodes the x86-64 instructions that compilers commonly use, as far as it takes to move them.
#ifdef __x86_64__
#include "translate.h"

// What follows each opcode, in rows of 16 as in the manuals. A blank is an opcode that is left unknown.
//
//   -  nothing             m  a ModRM operand      j  a condition's 8-bit distance   p  it is a prefix
//   1  an 8-bit constant   b  both m and 1         J  a condition's 32-bit distance  *  see refine
//   4  a 32-bit constant   z  both m and 4         8  a constant as wide as a register
// clang-format off
static const char one_byte[] =
  "mmmm14  mmmm14  " "mmmm14  mmmm14  " "mmmm14  mmmm14p " "mmmm14  mmmm14p "
  "                " "----------------" "   mpppp4z1b    " "jjjjjjjjjjjjjjjj"
  "bz bmmmmmmmm m  " "----------      " "    ----14------" "1111111188888888"
  "bb -  ** -      " "mmmm            " "        44 1    " "p pp  **      m*";
// These come after 0x0f.
static const char two_bytes[] =
  "                " "mmmmmmmmm     mm" "        mmmmmmmm" "                "
  "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "bbbbmmm       mm"
  "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "   mbm     mbm m" "mm m  mmm bmmmmm"
  "mmb bbb --------" " mmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" " mmmmmm mmmmmmm ";
// clang-format on
_Static_assert(sizeof one_byte == 257 && sizeof two_bytes == 257, "each opcode has one letter");

enum { TWO_BYTES = 0x0f00 };

// Returns the letter of an opcode that the middle bits of the ModRM byte extend.
static char refine(unsigned opcode, unsigned extension) {
  switch (opcode) {
  case 0xc6: // mov
    return extension ? ' ' : 'b';
  case 0xc7:
    return extension ? ' ' : 'z';
  case 0xf6: // test, and arithmetic on one operand
    return extension < 2 ? 'b' : 'm';
  case 0xf7:
    return extension < 2 ? 'z' : 'm';
  default: // inc, dec, call, a far call, jmp, a far jmp, push
    return "mmm m m "[extension];
  }
}

// Counts a ModRM byte, and the SIB byte and displacement that it calls for.
static unsigned operand_size(const uint8_t *modrm) {
  unsigned mode = *modrm >> 6;
  bool has_sib = mode != 3 && (*modrm & 7) == 4;
  unsigned base = modrm[has_sib] & 7;
  return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static int32_t read_distance(const uint8_t *at, unsigned size) {
  typedef int32_t unaligned __attribute__((aligned(1), may_alias));
  return size == 1 ? (int8_t)*at : *(const unaligned *)at;
}

struct swk_instruction swk_decode(uint8_t *code) {
  const struct swk_instruction unknown = {.op = OP_UNKNOWN};
  uint8_t *at = code;
  bool narrow = false, narrow_address = false, wide = false;
  for (; one_byte[*at] == 'p' && at < code + LONGEST_INSTRUCTION; at++) {
    narrow |= *at == 0x66;
    narrow_address |= *at == 0x67;
  }
  if (*at >> 4 == 4) // REX
    wide = *at++ & 8;
  unsigned opcode = *at++;
  if (opcode == TWO_BYTES >> 8)
    opcode = TWO_BYTES | *at++;
  unsigned extension = *at >> 3 & 7;
  char form = (opcode >= TWO_BYTES ? two_bytes : one_byte)[opcode & 0xff];
  if (form == '*')
    form = refine(opcode, extension);
  if (form == ' ' || form == 'p')
    return unknown;

  struct swk_instruction found = {.op = OP_PLAIN};
  if (form == 'm' || form == 'b' || form == 'z') {
    if ((*at & 0xc7) == 5)
      found.distance_at = at + 1 - code;
    at += operand_size(at);
  }
  unsigned constant = form == '-' || form == 'm'                  ? 0
                      : form == '1' || form == 'b' || form == 'j' ? 1
                      : wide                                      ? (form == '8' ? 8 : 4)
                                                                  : (narrow ? 2 : 4);
  uint8_t *end = at + constant;
  found.size = end - code;
  if (found.distance_at)
    found.target = end + read_distance(code + found.distance_at, 4);

  if (form == 'j' || form == 'J' || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb) {
    // Processors disagree on what the prefix does to these.
    if (narrow)
      return unknown;
    found.op = opcode == 0xe8 ? OP_CALL : form == 'j' || form == 'J' ? OP_BRANCH : OP_JUMP;
    found.condition = opcode & 15;
    found.target = end + read_distance(at, constant);
  } else if (opcode == 0xff && extension == 2) {
    found.op = found.target ? OP_CALL_THROUGH : OP_UNKNOWN;
  } else if (opcode == 0xc3 || (opcode == 0xff && extension == 4)) {
    found.op = OP_LAST;
  } else if (opcode == (TWO_BYTES | 0x1f)) {
    found.op = OP_NOP;
  }
  bool movable = found.op != OP_UNKNOWN && found.size <= LONGEST_INSTRUCTION;
  return movable && !(narrow_address && found.distance_at) ? found : unknown;
}
#endif
