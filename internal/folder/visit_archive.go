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
)

// turnPatience is how long a reader waits for others to be done with the private archive.
const turnPatience = 2 * time.Minute

// ArchiveDir says where to run or join the private ClickHouse server. That is the campaign's own
// folder if this process may add to it, and otherwise a working copy that lasts until Close,
// which links to the files that sealed accepts. A Visit with no folder gets an empty one.
// It is safe for concurrent use.
func (v *Visit) ArchiveDir(ctx context.Context, sealed func(path string) bool) (dir string, temporary bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.archiveCopy != "" {
		return v.archiveCopy, true, nil
	}
	if v.dir != "" {
		if inPlace, err := v.enterArchive(ctx); inPlace || err != nil {
			return ArchiveDir(v.dir), false, err
		}
	}
	var scratch *disk.Scratch
	if _, missing := os.Stat(ArchiveDir(v.dir)); v.dir == "" || errors.Is(missing, fs.ErrNotExist) {
		scratch, err = disk.NewScratch(0)
	} else {
		scratch, err = disk.WorkingCopy(ArchiveDir(v.dir), sealed)
	}
	if err != nil {
		return "", false, fmt.Errorf("open the archive: %w", err)
	}
	v.archiveCopy, v.held = scratch.Dir, append(v.held, scratch)
	return v.archiveCopy, true, nil
}

// enterArchive reports whether the archive is used where it is. If not, nothing changes it until Close.
func (v *Visit) enterArchive(ctx context.Context) (inPlace bool, err error) {
	inPlace = mayAddTo(v.dir) && (mayAddTo(ArchiveDir(v.dir)) || unix.Access(ArchiveDir(v.dir), unix.F_OK) != nil)
	if v.Left == nil {
		return inPlace, v.awaitTurn(ctx, inPlace)
	}
	archive, err := openDir(ArchiveDir(v.dir))
	if err != nil {
		return inPlace, nil // Whoever opens it next says what is wrong, if anything is.
	}
	if !inPlace {
		// A running server has this lock, and can be joined without writing.
		if idle, _ := tryLock(archive, unix.LOCK_SH); idle {
			v.held = append(v.held, archive)
			return false, nil
		}
	}
	return true, archive.Close()
}

// awaitTurn is for a campaign that is not running. Its readers cannot share a server, which
// ends with the one that started it, so they keep each other out by a lock on the log's folder.
func (v *Visit) awaitTurn(ctx context.Context, alone bool) error {
	if v.logDir == nil || v.alone {
		return nil
	}
	how := unix.LOCK_SH
	if alone {
		how = unix.LOCK_EX
	}
	waiting := time.AfterFunc(time.Second, func() { v.notify("waiting for another statewalk command that is using this campaign's archive") })
	defer waiting.Stop()
	for deadline := time.Now().Add(v.patience); time.Now().Before(deadline); {
		if locked, err := tryLock(v.logDir, how); locked || err != nil {
			v.alone = locked && alone
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("cannot use the archive in %s: %w by another statewalk command, such as sql or replay, for more than %v; try again when that has finished",
		shown(v.dir), ErrInUse, v.patience)
}
