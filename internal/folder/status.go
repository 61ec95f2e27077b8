package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
	"statewalk/internal/wait"
)

// startPatience covers the checks that a campaign makes before its first Flush.
const startPatience = 15 * time.Second

// ErrStarting says that a campaign has still not reported after startPatience.
var ErrStarting = errors.New("the campaign is starting and has not reported yet; try again shortly")

// ReadStatus returns the status of the campaign in dir, running or not. It
// folds the log only if the last session did not end cleanly.
func ReadStatus(ctx context.Context, dir string) (s status.Status, err error) {
	deadline := time.Now().Add(startPatience)
	err = wait.Until(ctx, lockRetry, func() (bool, error) {
		s, err = readStatus(ctx, dir)
		if errors.Is(err, ErrStarting) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return status.Status{}, fmt.Errorf("cannot read the status of %s: %w", shown(dir), err)
	}
	return s, nil
}

func readStatus(ctx context.Context, path string) (s status.Status, err error) {
	dir, err := openCampaign(path)
	if err != nil {
		return s, err
	}
	r := &Reader{dir: path, held: []io.Closer{dir}}
	defer func() { err = errors.Join(err, r.Close()) }()
	idle, err := tryLock(dir, unix.LOCK_SH)
	if err != nil {
		return s, err
	}
	s, err = savedStatus(path)
	_, ownerErr := os.Lstat(filepath.Join(path, ownerName))
	switch {
	case !idle && errors.Is(err, fs.ErrNotExist):
		return s, ErrStarting
	case !idle:
		s.Running = true
		return s, err
	case err == nil && !s.Running && errors.Is(ownerErr, fs.ErrNotExist):
		return s, nil
	}
	folded := fold.New()
	err = r.openIdle()
	if err == nil && r.Log != nil { // There is none if the folder's creation was interrupted.
		folded, err = fold.Load(ctx, r.Log)
	}
	if err != nil {
		return s, err
	}
	return folded.Status(false, nil), nil
}

func savedStatus(dir string) (s status.Status, err error) {
	data, err := readFile(filepath.Join(dir, statusName))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(data, &s); err != nil {
		return s, fmt.Errorf("%s is damaged: %w", statusName, err)
	}
	return s, nil
}

// Stamp changes when a session in dir begins, reports or ends. It takes no lock.
func Stamp(dir string) (stamp string) {
	for _, name := range []string{ownerName, statusName} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			stamp += fmt.Sprintln(name, info.ModTime().UnixNano(), info.Size())
		}
	}
	return stamp
}
