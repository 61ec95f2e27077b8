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

// announce shows the intent until the folder that it returns is closed. That is nil if there is none.
// Without a folder, or on a file system without such locks, nothing is shown or seen.
func announce(path string, own intent) *os.File {
	dir, err := openDir(path)
	if err == nil {
		_ = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: int64(own), Len: 1})
	}
	return dir
}

func sees(dir *os.File, other intent) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(other), Len: 1}
	return dir != nil && unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// GiveWay is for a reader that can come back later. The context ends as soon as a session
// wants the folder, and the session waits for the reader to close its Reader and call gone.
func GiveWay(ctx context.Context, dir string) (_ context.Context, gone func()) {
	yielding := announce(dir, intentYield)
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = wait.Until(ctx, lockRetry, func() (bool, error) { return sees(yielding, intentClaim), nil })
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		yielding.Close()
	}
}
