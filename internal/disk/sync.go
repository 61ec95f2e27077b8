package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// SyncSince makes what has changed below dir since then survive a power cut.
// Files that their owner removes meanwhile are passed over.
func SyncSince(dir string, since time.Time) error {
	return filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || entry.Type().IsRegular()) {
			err = syncIfChanged(path, entry, since)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func syncIfChanged(path string, entry fs.DirEntry, since time.Time) error {
	info, err := entry.Info()
	if err != nil || info.ModTime().Before(since) {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
