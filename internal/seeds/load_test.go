package seeds

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"statewalk/schemas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes a folder of files, and makes it the working folder.
func folder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, data := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(data), 0o600))
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestLoadFolder(t *testing.T) {
	folder(t, map[string]string{
		"in/b": "plain", "in/a": string(Encode(input("one", "two"))), "in/c/deep": "nested",
		"in/.DS_Store": "x", "in/.git/config": "x", "in/empty\x1b": "", "outside": "linked",
		"in/huge": strings.Repeat("x", schemas.MaxMessageSize+1),
	})
	must(t, os.Symlink("../outside", "in/link"))
	must(t, os.Symlink("nowhere", "in/dangling"))
	must(t, os.Symlink(".", "in/loop"))
	must(t, syscall.Mkfifo("in/pipe", 0o600))

	seeds, warnings, err := Load("in")
	must(t, err)
	wantSeeds := []schemas.Seed{
		{Name: "a", Input: input("one", "two")}, {Name: "b", Input: input("plain")},
		{Name: "c/deep", Input: input("nested")}, {Name: "link", Input: input("linked")},
	}
	if !reflect.DeepEqual(seeds, wantSeeds) {
		t.Errorf("got seeds %q, want %q", seeds, wantSeeds)
	}
	wantWarnings := []string{
		"skipped seed in/dangling: no such file or directory",
		"skipped seed in/loop: it is a link to a folder; link to its files instead",
		`skipped seed in/empty\x1b: it is empty`,
		"skipped seed in/huge: message 1 has 1048577 bytes, and the limit is 1048576",
	}
	if !slices.Equal(warnings, wantWarnings) {
		t.Errorf("got warnings %q, want %q", warnings, wantWarnings)
	}
}

func TestLoadWarnsOfDoubtfulFiles(t *testing.T) {
	whole := string(Encode(input("USER a\r\n", "PASS b\r\n")))
	for name, c := range map[string]struct {
		data, warning string
		messages      int
	}{
		"whole":                {whole, "", 2},
		"cut in a message":     {whole[:len(whole)-1], "cut short", 1},
		"cut in a length":      {whole[:14], "cut short", 1},
		"cut in first message": {whole[:7], "cut short", 1},
		"pcap":                 {"\xd4\xc3\xb2\xa1\x02\x00\x04\x00", "packet capture", 1},
		"big-endian pcap":      {"\xa1\xb2\x3c\x4d\x00\x02\x00\x04", "packet capture", 1},
		"pcapng":               {"\n\r\r\n\x1c\x00\x00\x00", "packet capture", 1},
		"empty message":        {whole + "\x00\x00\x00\x00", "empty messages", 2},
		"DNS query":            {"\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00", "", 1},
		"zeros":                {"\x00\x00\x00\x00\x00", "", 1},
	} {
		t.Run(name, func(t *testing.T) {
			folder(t, map[string]string{"in/seed": c.data})
			seeds, warnings, err := Load("in/seed")
			must(t, err)
			if len(seeds) != 1 || seeds[0].Name != "seed" || len(seeds[0].Input) != c.messages {
				t.Errorf("got %q, want one seed of %d messages", seeds, c.messages)
			}
			if got := strings.Join(warnings, "\n"); (got == "") != (c.warning == "") || !strings.Contains(got, c.warning) {
				t.Errorf("got warnings %q, want %q", got, c.warning)
			}
		})
	}
}

func TestLoadWithoutSeeds(t *testing.T) {
	files := map[string]string{"hidden/.keep": "x"}
	for _, name := range strings.Split("abcdefg", "") {
		files["empty/"+name] = ""
	}
	folder(t, files)
	for path, want := range map[string]string{
		"missing": "cannot read seeds from missing: no such file",
		"hidden":  "no seeds in hidden; put",
		"empty":   "empty/e: it is empty; and 2 more)",
		"empty/a": "no seeds in empty/a (empty/a: it is empty)",
	} {
		_, _, err := Load(path)
		wantError(t, err, want, "what a client sends")
	}
}

func TestReadFile(t *testing.T) {
	full := slices.Repeat(input(strings.Repeat("x", schemas.MaxInputSize/schemas.MaxMessages)), schemas.MaxMessages)
	folder(t, map[string]string{
		"full": string(Encode(full)), "empty": "", "sparse": "",
		"many": string(Encode(slices.Repeat(input("x"), schemas.MaxMessages+1))),
	})
	must(t, os.Truncate("sparse", 1<<36))
	if got, err := ReadFile("full"); err != nil || !reflect.DeepEqual(got, full) {
		t.Errorf("the largest input came back with %d messages and error %v", len(got), err)
	}
	for path, want := range map[string]string{
		"empty":     "it is empty",
		"many":      "it has 513 messages, and the limit is 512",
		"sparse":    "it has 68719476736 bytes, and the limit is 4196352",
		"/dev/zero": "it is longer than the limit of 4196352 bytes",
		"missing":   "no such file",
		".":         "is a directory",
	} {
		_, err := ReadFile(path)
		wantError(t, err, "cannot use input "+path+": "+want)
	}
}
