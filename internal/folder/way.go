package folder

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A sign is a read lock on one byte of the folder. It stands in nobody's way, others
// can see it, and it goes with its process.
type sign int64

const (
	// signWanted is that of a campaign that waits for the folder.
	signWanted sign = iota
	// signGivingWay is that of a reader that leaves when it sees the other.
	signGivingWay
)

// givingWayPatience is how long such a reader may take to leave. It may have a ClickHouse server to stop.
const givingWayPatience = 30 * time.Second

// A signpost without a folder, or on a file system without such locks, shows and sees nothing.
type signpost struct{ dir *os.File }

func raise(path string, s sign) signpost {
	dir, err := openDir(path)
	if err == nil {
		_ = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: int64(s), Len: 1})
	}
	return signpost{dir}
}

func (p signpost) sees(s sign) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(s), Len: 1}
	return p.dir != nil && unix.FcntlFlock(p.dir.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

func (p signpost) close() {
	if p.dir != nil {
		p.dir.Close()
	}
}

// GiveWay is for a reader that can come back later. The context ends as soon as a campaign
// wants the folder, and that waits for the reader to close its Visit and call gone.
func GiveWay(ctx context.Context, dir string) (_ context.Context, gone func()) {
	post := raise(dir, signGivingWay)
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		for !post.sees(signWanted) {
			if pause(ctx) != nil {
				return
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
		post.close()
	}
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
