package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/disk"
	"statewalk/internal/wait"
)

// turnPatience is how long a reader waits for others to be done with the private archive.
const turnPatience = 2 * time.Minute

// ArchiveDir says where to run or join the private ClickHouse server. That is the campaign's own
// folder if this process may add to it, and otherwise a working copy that lasts until Close,
// which links to the files that sealed accepts. A Reader with no folder gets an empty one.
// It is safe for concurrent use.
func (r *Reader) ArchiveDir(ctx context.Context, sealed func(path string) bool) (dir string, temporary bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.archiveCopy != "" {
		return r.archiveCopy, true, nil
	}
	if r.dir != "" {
		if inPlace, err := r.enterArchive(ctx); inPlace || err != nil {
			return ArchiveDir(r.dir), false, err
		}
	}
	var scratch *disk.Scratch
	if _, missing := os.Stat(ArchiveDir(r.dir)); r.dir == "" || errors.Is(missing, fs.ErrNotExist) {
		scratch, err = disk.NewScratch(0)
	} else {
		scratch, err = disk.WorkingCopy(ArchiveDir(r.dir), sealed)
	}
	if err != nil {
		return "", false, fmt.Errorf("open the archive: %w", err)
	}
	r.archiveCopy = scratch.Dir
	r.held = append(r.held, scratch)
	return r.archiveCopy, true, nil
}

// enterArchive reports whether the archive is used where it is. If not, nothing changes it until Close.
func (r *Reader) enterArchive(ctx context.Context) (inPlace bool, err error) {
	inPlace = mayAddTo(r.dir) && (mayAddTo(ArchiveDir(r.dir)) || unix.Access(ArchiveDir(r.dir), unix.F_OK) != nil)
	if r.Left == nil {
		return inPlace, r.awaitTurn(ctx, inPlace)
	}
	archive, err := openDir(ArchiveDir(r.dir))
	if err != nil {
		return inPlace, nil // Whoever opens it next says what is wrong, if anything is.
	}
	if !inPlace {
		// A running server holds this lock, and can be joined without writing. If none runs, the lock keeps one
		// from starting while the working copy is in use.
		if idle, _ := tryLock(archive, unix.LOCK_SH); idle {
			r.held = append(r.held, archive)
			return false, nil
		}
	}
	return true, archive.Close()
}

// awaitTurn is for a campaign that is not running. Its readers cannot share a ClickHouse server, since that ends with
// the one that started it. So they take turns by a lock on the log's folder: exclusive for one that uses the archive in
// place, and shared for those that copy it.
func (r *Reader) awaitTurn(ctx context.Context, alone bool) error {
	if r.logDir == nil || r.alone {
		return nil
	}
	how := unix.LOCK_SH
	if alone {
		how = unix.LOCK_EX
	}
	waiting := time.AfterFunc(time.Second, func() { r.notify("waiting for another statewalk command that is using this campaign's archive") })
	defer waiting.Stop()
	deadline := time.Now().Add(r.patience)
	return wait.Until(ctx, lockRetry, func() (bool, error) {
		if !time.Now().Before(deadline) {
			return false, fmt.Errorf("cannot use the archive in %s: %w by another statewalk command, such as sql or replay, for more than %v; try again when that has finished",
				shown(r.dir), ErrInUse, r.patience)
		}
		locked, err := tryLock(r.logDir, how)
		r.alone = locked && alone
		return locked, err
	})
}
