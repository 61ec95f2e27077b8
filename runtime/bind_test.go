package runtime

import (
	"debug/elf"
	"encoding/binary"
	"regexp"
	"testing"
)

// references returns the symbols that the object's code and data refer to.
func (o *object) references(t *testing.T) map[string]elf.Symbol {
	t.Helper()
	used := map[string]elf.Symbol{}
	for _, section := range o.file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // It is ELF's word.
			continue
		}
		relocations := make([]elf.Rela64, section.Size/section.Entsize)
		if err := binary.Read(section.Open(), o.file.ByteOrder, relocations); err != nil {
			t.Fatal(err)
		}
		for _, r := range relocations {
			if index := elf.R_SYM64(r.Info); index > 0 && !isLocal(o.symbols[index-1]) {
				used[o.symbols[index-1].Name] = o.symbols[index-1]
			}
		}
	}
	return used
}

func TestTheRuntimeUsesNoNameThatAServerCanTake(t *testing.T) {
	// Besides the names that C reserves: the way to libc, its streams, and the libraries that the runtime sets up on purpose.
	allowed := regexp.MustCompile(`^(_[_A-Z].*|swk_libc_.*|dlvsym|std(in|out|err)|environ|RAND_set_rand_method|gcry_control)$`)
	for _, name := range compilers {
		t.Run(name, func(t *testing.T) {
			path, _, err := strictKit(t, name).runtime(binding{})
			if err != nil {
				t.Fatal(err)
			}
			o, err := readObject(path)
			if err != nil {
				t.Fatal(err)
			}
			used := o.references(t)
			if _, found := used["dlvsym"]; !found {
				t.Fatalf("dlvsym is not among the references %v", used)
			}
			for _, s := range used {
				if isDefined(s) || !allowed.MatchString(s.Name) {
					t.Errorf("the runtime refers to %s, which the server may define", s.Name)
				}
			}
		})
	}
}
