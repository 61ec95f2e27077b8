package folder

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"statewalk/internal/text"
)

func FuzzNames(f *testing.F) {
	for _, seed := range []string{"out", "../x", "-rf", ".", "ε\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if CheckName(name) == nil && (!filepath.IsLocal(name) || text.NamePart(name) != name) {
			t.Fatalf("%q passes, and is no plain file name", name)
		}
		if made := NewName(name); CheckName(made) != nil {
			t.Fatalf("the folder %q gets the name %q", name, made)
		}
	})
}

func FuzzCheckMarker(f *testing.F) {
	f.Add(fmt.Appendf(nil, markerFormat, formatVersion))
	f.Add(fmt.Appendf(nil, markerFormat, formatVersion+1))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, marker []byte) {
		if err := os.WriteFile(filepath.Join(dir, markerName), marker, 0o600); err != nil {
			t.Fatal(err)
		}
		err := checkMarker(dir)
		if known := err == nil || errors.Is(err, ErrNewerFormat); known && !bytes.HasPrefix(marker, []byte("statewalk")) || !known && !errors.Is(err, ErrNoCampaign) {
			t.Fatalf("%q: %v", marker, err)
		}
	})
}

func FuzzReadFramed(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x00ab\x00\x00\x00\x00\x09\x00\x00\x00c"))
	f.Add([]byte("\xff\xff\xff\xff"))
	path := filepath.Join(f.TempDir(), pathsName)
	f.Fuzz(func(t *testing.T, data []byte) {
		err := os.WriteFile(path, data, 0o600)
		file, opening := os.Open(path)
		if err := errors.Join(err, opening); err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var read []byte
		for err == nil {
			var frame []byte
			frame, err = readFramed(file, false)
			if err == nil {
				read = append(binary.LittleEndian.AppendUint32(read, uint32(len(frame))), frame...)
			}
		}
		if !bytes.HasPrefix(data, read) || errors.Is(err, io.EOF) != (len(read) == len(data)) {
			t.Fatalf("%q was read as %q, and then: %v", data, read, err)
		}
	})
}
