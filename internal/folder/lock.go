package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/disk"
	"statewalk/internal/wait"
)

// A campaign holds an exclusive flock on its folder, and a reader of an ended campaign a shared
// one. The kernel releases either when its process dies.
const (
	// lockPatience outlasts a ReadStatus, and the death of a killed owner.
	lockPatience = 2 * time.Second
	lockRetry    = 20 * time.Millisecond
)

// openDir opens a folder in order to lock it. The file is closed on exec, so that no server inherits its lock.
func openDir(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, unix.ENOTDIR) {
		return nil, fmt.Errorf("%w: it is a file, or lies below one; name a folder", ErrNoCampaign)
	}
	return dir, err
}

// checkUser keeps another user, such as root, from leaving files in a campaign that its own cannot open.
func checkUser(dir string) error {
	var log unix.Stat_t
	if unix.Stat(LogDir(dir), &log) == nil && int(log.Uid) != os.Geteuid() {
		return fmt.Errorf("it belongs to the user with ID %d, who could not open the files that this would leave; work as that user, or on a copy", log.Uid)
	}
	return nil
}

// mayAddTo reports whether a reader may keep files in a folder: the campaign is this user's,
// and the folder can be written and has room.
func mayAddTo(dir string) bool {
	free, _ := disk.Free(dir)
	// Adding stops when only the reserve is left, so there has to be more than that.
	return disk.Size(free) >= 2*disk.Reserve && unix.Access(dir, unix.W_OK) == nil && checkUser(dir) == nil
}

func tryLock(dir *os.File, how int) (bool, error) {
	err := unix.Flock(int(dir.Fd()), how|unix.LOCK_NB)
	if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
		return false, fmt.Errorf("lock it: %w; a campaign needs a file system with flock", err)
	}
	return err == nil, nil
}

// acquire waits for the lock as long as patience, and longer while a reader says that it is about to leave.
func (f *Folder) acquire(patience time.Duration) error {
	deadline, latest := time.Now().Add(patience), time.Now().Add(yieldPatience)
	wanting := announce(f.path, intentClaim)
	defer wanting.Close()
	return wait.Until(context.Background(), lockRetry, func() (bool, error) {
		if sees(wanting, intentYield) && time.Now().Before(latest) {
			deadline = time.Now().Add(patience)
		}
		err := f.tryAcquire()
		if errors.Is(err, ErrInUse) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
}

func (f *Folder) tryAcquire() error {
	dir, err := openDir(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		f.madeDirs = missingDirs(f.path)
		err = os.MkdirAll(f.path, 0o777)
		if err == nil {
			dir, err = openDir(f.path)
		}
	}
	if err != nil {
		return err
	}
	locked, err := tryLock(dir, unix.LOCK_EX)
	if locked && stillAt(dir, f.path) {
		f.lock = dir
		return nil
	}
	defer dir.Close()
	if err != nil {
		return err
	}
	return inUse(dir)
}

// stillAt is false if the last owner discarded the folder after it was opened.
func stillAt(dir *os.File, path string) bool {
	opened, statErr := dir.Stat()
	current, err := os.Stat(path)
	return statErr == nil && err == nil && os.SameFile(opened, current)
}

// missingDirs lists path and the folders above it that do not exist, innermost first.
func missingDirs(path string) (missing []string) {
	for ; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return missing
		}
		missing = append(missing, path)
	}
}

// inUse says who holds the lock that could not be had.
func inUse(dir *os.File) error {
	if onlyReaders, _ := tryLock(dir, unix.LOCK_SH); onlyReaders {
		return fmt.Errorf("%w by a reader such as statewalk sql, replay or status; try again when that has finished", ErrInUse)
	}
	owner := "another process"
	data, _ := readFile(filepath.Join(dir.Name(), ownerName)) // Without it, the message is only vaguer.
	if pid, err := strconv.Atoi(strings.TrimSpace(string(data))); err == nil {
		owner = fmt.Sprint("the campaign running as process ", pid)
	}
	return fmt.Errorf("%w by %s; stop that, or choose another folder", ErrInUse, owner)
}
