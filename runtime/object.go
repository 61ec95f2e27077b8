package runtime

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

// An object is a relocatable ELF file whose symbols can be replaced.
type object struct {
	data    []byte
	file    *elf.File
	symbols []elf.Symbol
}

func readObject(path string) (*object, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if file.Class != elf.ELFCLASS64 {
		return nil, errors.New("the compiler makes 32-bit code, but the runtime needs a 64-bit server")
	}
	symbols, err := file.Symbols()
	return &object{data, file, symbols}, err
}

func isDefined(s elf.Symbol) bool { return s.Section != elf.SHN_UNDEF }

func isLocal(s elf.Symbol) bool { return elf.ST_BIND(s.Info) == elf.STB_LOCAL }

func isFunction(s elf.Symbol) bool {
	return elf.ST_TYPE(s.Info) == elf.STT_FUNC || elf.ST_TYPE(s.Info) == elf.STT_GNU_IFUNC
}

// isPublic reports whether other modules can be bound to the symbol.
func isPublic(s elf.Symbol) bool {
	return isDefined(s) && !isLocal(s) && elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT
}

// withSymbols returns the file with another symbol table, in which local symbols must come first.
// What referred to o.symbols[i] refers to symbols[moved[i]].
func (o *object) withSymbols(symbols []elf.Symbol, moved []int) ([]byte, error) {
	order, data := o.file.ByteOrder, slices.Clone(o.data)
	var header elf.Header64
	if _, err := binary.Decode(data, order, &header); err != nil {
		return nil, err
	}
	sections := make([]elf.Section64, header.Shnum)
	if _, err := binary.Decode(data[header.Shoff:], order, sections); err != nil {
		return nil, err
	}
	// The tables in the file start with a null symbol, which debug/elf leaves out.
	renumber := func(index uint32) uint32 {
		if index == 0 {
			return 0
		}
		return uint32(moved[index-1] + 1)
	}
	replace := func(section *elf.Section64, contents []byte) {
		data = append(data, make([]byte, -len(data)&7)...)
		section.Off, section.Size = uint64(len(data)), uint64(len(contents))
		data = append(data, contents...)
	}
	for i := range sections {
		switch section := &sections[i]; elf.SectionType(section.Type) {
		case elf.SHT_RELA: //nolint:misspell // It is ELF's word.
			for at := section.Off; at < section.Off+section.Size; at += section.Entsize {
				const infoOffset = 8
				info := order.Uint64(data[at+infoOffset:])
				order.PutUint64(data[at+infoOffset:], elf.R_INFO(renumber(elf.R_SYM64(info)), elf.R_TYPE64(info)))
			}
		case elf.SHT_GROUP:
			section.Info = renumber(section.Info)
		case elf.SHT_SYMTAB:
			// The old strings stay, as they may name the sections too.
			old := sections[section.Link]
			names, entries := slices.Clone(data[old.Off:old.Off+old.Size]), []elf.Sym64{{}}
			for _, s := range symbols {
				entries = append(entries, elf.Sym64{
					Name: uint32(len(names)), Info: s.Info, Other: s.Other, Shndx: uint16(s.Section), Value: s.Value, Size: s.Size,
				})
				names = append(append(names, s.Name...), 0)
				if isLocal(s) {
					section.Info = uint32(len(entries))
				}
			}
			table, err := binary.Append(nil, order, entries)
			if err != nil {
				return nil, err
			}
			replace(section, table)
			replace(&sections[section.Link], names)
		}
	}
	_, err := binary.Encode(data[header.Shoff:], order, sections)
	return data, err
}

func dynamicSymbols(path string) ([]elf.Symbol, error) {
	// Opening anything else, such as a pipe, could block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, os.ErrInvalid
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.DynamicSymbols()
}
