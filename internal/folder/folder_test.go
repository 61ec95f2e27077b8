package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustClaim(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Claim(dir)
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

// contents maps the path of everything below dir to its bytes, or to "/" for a folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		data := []byte("/")
		if !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(dir, name))
		}
		files[name] = string(data)
		return err
	}))
	return files
}

func TestForeignPathsAreRefusedUntouched(t *testing.T) {
	for _, c := range []struct {
		file, data, target string
		want               error
	}{
		{"thesis.txt", "mine", ".", ErrNoCampaign},
		{".hidden", "mine", ".", ErrNoCampaign},
		{"thesis.txt", "mine", "thesis.txt", ErrNoCampaign},
		{"thesis.txt", "mine", "thesis.txt/out", ErrNoCampaign},
		{markerName, "junk", ".", ErrNoCampaign},
		{markerName, fmt.Sprintf(markerFormat, formatVersion+1), ".", ErrNewerFormat},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.data), 0o600))
		target := filepath.Join(dir, c.target)
		_, claimErr := Claim(target)
		_, statusErr := ReadStatus(t.Context(), target)
		if !errors.Is(claimErr, c.want) || !errors.Is(statusErr, c.want) {
			t.Errorf("%+v: got %v and %v", c, claimErr, statusErr)
		}
		if got := contents(t, dir); !maps.Equal(got, map[string]string{c.file: c.data}) {
			t.Errorf("%+v: the folder became %q", c, got)
		}
	}
}

func TestOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	f := mustClaim(t, dir)
	if _, err := claim(dir, 0); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("a second owner got %v", err)
	}
	child := exec.CommandContext(t.Context(), "cat")
	stdin, err := child.StdinPipe()
	check(t, err)
	check(t, child.Start())
	check(t, f.Close())
	if mustClaim(t, dir).created {
		t.Error("the campaign was made again")
	}
	check(t, errors.Join(stdin.Close(), child.Wait()))
}

func TestClaimWaitsForAReader(t *testing.T) {
	dir := t.TempDir()
	check(t, mustClaim(t, dir).Close())
	reader, err := openDir(dir)
	check(t, err)
	check(t, unix.Flock(int(reader.Fd()), unix.LOCK_SH))
	if _, err := claim(dir, 2*lockRetry); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), "statewalk sql, replay or status") {
		t.Errorf("got %v", err)
	}
	go reader.Close()
	mustClaim(t, dir)
}

func TestInterruptedCreationIsFinished(t *testing.T) {
	for name, data := range map[string]string{draftMarkerName: "statew", markerName: fmt.Sprintf(markerFormat, 1)} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600))
		check(t, mustClaim(t, dir).Close())
		want := map[string]string{markerName: "statewalk campaign folder, format 1\n", logName: "/"}
		if got := contents(t, dir); !maps.Equal(got, want) {
			t.Errorf("after %s: got %q", name, got)
		}
	}
}

func TestDiscardUndoesOnlyThisClaim(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{filepath.Join(root, "a", "b"), root} {
		f := mustClaim(t, dir)
		check(t, project(t, f, history()).Flush(time.Now(), true))
		check(t, f.Discard())
		if got := contents(t, root); len(got) > 0 {
			t.Errorf("left behind: %q", got)
		}
	}

	f := mustClaim(t, filepath.Join(root, "a"))
	check(t, os.WriteFile(f.join("notes"), []byte("mine"), 0o600))
	check(t, f.Discard())
	if got := contents(t, root); !maps.Equal(got, map[string]string{"a": "/", "a/notes": "mine"}) {
		t.Errorf("with a user's file: %q", got)
	}

	old := t.TempDir()
	check(t, mustClaim(t, old).Close())
	check(t, mustClaim(t, old).Discard())
	check(t, checkMarker(old))
}

func TestNothingIsWrittenToAnotherUsersCampaign(t *testing.T) {
	dir := t.TempDir()
	check(t, mustClaim(t, dir).Close())
	// Only root can give a folder away, and the system's own folders are root's.
	if os.Chown(LogDir(dir), os.Geteuid()+1, -1) != nil {
		check(t, errors.Join(os.Remove(LogDir(dir)), os.Symlink("/", LogDir(dir))))
	}
	_, claimErr := Claim(dir)
	_, replayErr := ReplaysFor(dir, "").Begin("mine")
	for _, err := range []error{claimErr, replayErr} {
		if err == nil || !strings.Contains(err.Error(), "belongs to the user with ID") {
			t.Errorf("got %v", err)
		}
	}
}
