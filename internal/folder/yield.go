package folder

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"statewalk/internal/wait"
)

// An intent is shown by a read lock on one byte of the folder. Such a lock blocks nobody, other processes can test
// for it, and it ends with its process.
type intent int64

const (
	// intentClaim is that of a session that waits for the folder.
	intentClaim intent = iota
	// intentYield is that of a reader that leaves when it sees intentClaim.
	intentYield
)

// yieldPatience is how long such a reader may take to leave. It may have a ClickHouse server to stop.
const yieldPatience = 30 * time.Second

// An intentLock without a folder, or on a file system without such locks, shows and sees nothing.
type intentLock struct{ dir *os.File }

func announce(path string, own intent) intentLock {
	dir, err := openDir(path)
	if err == nil {
		_ = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: int64(own), Len: 1})
	}
	return intentLock{dir}
}

func (l intentLock) sees(other intent) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(other), Len: 1}
	return l.dir != nil && unix.FcntlFlock(l.dir.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// close does nothing without a folder, since a nil *os.File may be closed.
func (l intentLock) close() { l.dir.Close() }

// GiveWay is for a reader that can come back later. The context ends as soon as a session
// wants the folder, and the session waits for the reader to close its Reader and call gone.
func GiveWay(ctx context.Context, dir string) (_ context.Context, gone func()) {
	yielding := announce(dir, intentYield)
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = wait.Until(ctx, lockRetry, func() (bool, error) { return yielding.sees(intentClaim), nil })
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		yielding.close()
	}
}
