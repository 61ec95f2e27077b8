package bus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"statewalk/internal/disk"
)

// blockSuffix ends the names of a stream's files of messages, which are numbered.
const blockSuffix = ".blk"

// OpenReadOnly opens the log in dir with no need to write there, and beside any other
// such reader. The caller must keep writers out. Publishing gives ErrFull.
//
// JetStream cannot open a store without writing, so it gets a working copy. It
// appends only to a stream's last block, and replaces the others by renaming. The one
// exception is a damaged block, which it cuts short if it may, as it does for a writer.
func OpenReadOnly(dir string) (*Bus, error) {
	last := map[string]int{}
	scratch, err := disk.WorkingCopy(dir, func(path string) bool {
		folder := filepath.Dir(path)
		if _, known := last[folder]; !known {
			last[folder] = lastBlock(folder)
		}
		number := blockNumber(filepath.Base(path))
		return number > 0 && number < last[folder]
	})
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	b, err := open(scratch.Dir, 0)
	if errors.Is(err, errDamagedStore) && unix.Access(dir, unix.W_OK) != nil {
		err = fmt.Errorf("%w. Where it can be written, as in a copy, the damaged part may be cut off", err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the log: %w", err), scratch.Close())
	}
	b.workingCopy = scratch
	return b, nil
}

// lastBlock is the number of the last block in a folder that is not empty, since the server drops empty ones.
func lastBlock(folder string) (last int) {
	files, _ := os.ReadDir(folder) // A new log has none.
	for _, file := range files {
		if info, err := os.Stat(filepath.Join(folder, file.Name())); err == nil && info.Size() > 0 {
			last = max(last, blockNumber(file.Name()))
		}
	}
	return last
}

// blockNumber is 0 for any other file.
func blockNumber(name string) int {
	digits, isBlock := strings.CutSuffix(name, blockSuffix)
	number, err := strconv.Atoi(digits)
	if !isBlock || err != nil {
		return 0
	}
	return number
}
