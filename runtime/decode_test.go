package runtime

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"statewalk/runtime/contract"
)

// decoder answers each 32 bytes of code with what the runtime makes of them, and with the distance to their target.
const decoder = `#include "inplace/decode.c"
int main(void) {
  for (uint8_t code[32]; fread(code, sizeof code, 1, stdin);) {
    struct swk_instruction i = swk_decode(code);
    char kind = i.op == OP_UNKNOWN ? '?' : i.op == OP_PLAIN || i.op == OP_NOP ? '-' : i.op == OP_BRANCH ? 'b'
              : i.op == OP_CALL || i.op == OP_CALL_THROUGH ? 'c' : 'j';
    fwrite((uint8_t[]){kind, i.size, i.distance_at, i.target ? i.target - code - i.size : 0}, 4, 1, stdout);
  }
}`

// encodings returns each opcode with the common prefixes, each extension, and each form of operand.
func encodings() (all [][]byte) {
	for _, prefix := range []string{"", "\x66", "\xf3", "\x67", "\x48", "\x66\x48", "\x64\x41"} {
		for opcode := range 512 {
			for extension := range byte(8) {
				for _, operand := range []string{"\x00", "\x04\x24", "\x04\x25", "\x05", "\x45", "\x44\x25", "\x84\x24", "\xc4", "\xc5"} {
					code := slices.Concat([]byte(prefix), []byte{0x0f}[:opcode>>8], []byte{byte(opcode), operand[0] | extension<<3}, []byte(operand[1:]))
					for len(code) < 32 {
						code = append(code, byte(len(code)))
					}
					all = append(all, code)
				}
			}
		}
	}
	return all
}

// expected returns what decoder must print for an instruction, if it knows it at all.
func expected(inst x86asm.Inst) []byte {
	want := []byte{'-', byte(inst.Len), 0, 0}
	for _, arg := range inst.Args {
		switch arg := arg.(type) {
		case x86asm.Rel:
			want[0], want[3] = 'b', byte(arg)
		case x86asm.Mem:
			if arg.Base == x86asm.RIP || arg.Base == x86asm.EIP {
				want[2], want[3] = byte(inst.PCRelOff), byte(arg.Disp)
			}
		}
	}
	switch inst.Op {
	case x86asm.CALL:
		want[0] = 'c'
	case x86asm.JMP, x86asm.RET:
		want[0] = 'j'
	case x86asm.LCALL, x86asm.LJMP, x86asm.LRET, x86asm.INT, x86asm.SYSCALL, x86asm.UD2, x86asm.XBEGIN, x86asm.LOOP, x86asm.JRCXZ:
		want[0] = '?'
	}
	return want
}

// An instruction that is misread would be moved in pieces.
func TestTheDecoderAgreesWithGos(t *testing.T) {
	t.Parallel()
	if goruntime.GOARCH != "amd64" {
		t.Skip("code is translated only on x86-64")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "decoder")
	if err := errors.Join(
		os.CopyFS(dir, sources),
		os.WriteFile(filepath.Join(dir, "src/contract.h"), []byte(contract.Header()), 0o644),
		os.WriteFile(filepath.Join(dir, "main.c"), []byte(decoder), 0o644),
		strictKit(t, "gcc").compile(dir, program, "main.c"),
	); err != nil {
		t.Fatal(err)
	}
	all := encodings()
	cmd := exec.Command(program)
	cmd.Stdin = bytes.NewReader(bytes.Join(all, nil))
	out, err := cmd.Output()
	if err != nil || len(out) != 4*len(all) {
		t.Fatalf("%d bytes for %d instructions: %v", len(out), len(all), err)
	}
	compared, wrong := 0, 0
	for i, code := range all {
		got := out[4*i:][:4]
		if got[0] == '?' {
			continue
		}
		// What is no instruction faults in the cache as it would in its place.
		inst, err := x86asm.Decode(code, 64)
		if err != nil || inst.Op == 0 {
			continue
		}
		compared++
		if want := expected(inst); !bytes.Equal(got, want) && wrong < 20 {
			wrong++
			t.Errorf("% x (%v) is read as %q, want %q", code[:inst.Len], inst, got, want)
		}
	}
	if compared < len(all)/3 {
		t.Errorf("only %d of %d instructions are known", compared, len(all))
	}
}
