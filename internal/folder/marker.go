package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// formatVersion is the layout of the folder. Events have a version of their own.
	formatVersion = 1
	markerFormat  = "statewalk campaign folder, format %d\n"
	// draftMarkerName is all that an interrupted creation can leave behind.
	draftMarkerName = "." + markerName + ".new"
)

// IsCampaign reports whether dir is marked as a campaign's folder, of whatever format.
func IsCampaign(dir string) bool {
	err := checkMarker(dir)
	return err == nil || errors.Is(err, ErrNewerFormat)
}

func checkMarker(dir string) error {
	path := filepath.Join(dir, markerName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return ErrNoCampaign
	}
	marker, err := os.Open(path)
	if err != nil {
		return err
	}
	defer marker.Close()
	var version int
	if _, err := fmt.Fscanf(marker, markerFormat, &version); err != nil || version < 1 {
		return ErrNoCampaign
	}
	if version > formatVersion {
		return fmt.Errorf("%w: its format is %d, and this build reads up to %d; upgrade statewalk",
			ErrNewerFormat, version, formatVersion)
	}
	return nil
}

// isEmpty reports whether the folder has nothing, or only the draft of a marker.
func isEmpty(dir *os.File) (bool, error) {
	names, err := dir.Readdirnames(2)
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return slices.Equal(names, []string{draftMarkerName}), err
}

// writeMarker makes the marker durable, since a folder that lost it would be refused.
func writeMarker(dir *os.File) error {
	draft, err := os.Create(filepath.Join(dir.Name(), draftMarkerName))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(draft, markerFormat, formatVersion)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), filepath.Join(dir.Name(), markerName)); err != nil {
		return err
	}
	return dir.Sync()
}
