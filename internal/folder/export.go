package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
)

// exportName marks a folder that has the files of a campaign on a cluster, and no log.
const exportName = "statewalk-export"

// Export writes the files of a campaign's folder into dir, which must be
// missing, empty or an earlier export of the same campaign.
func Export(dir string, folded *fold.Campaign, current status.Status) error {
	return export(dir, folded, func(to *files) error {
		p := &Projection{files: to, folded: folded}
		if _, err := p.Update(); err != nil {
			return err
		}
		return p.Flush(time.Now(), current)
	})
}

// ExportFindings is Export for the findings alone, which it lists. It writes nothing if there are none.
func ExportFindings(dir string, folded *fold.Campaign) (Listing, error) {
	var found findingList
	var err error
	if folded.Crashes.Count+folded.Hangs.Count > 0 {
		err = export(dir, folded, func(to *files) error { return found.update(folded, to) })
	}
	return found.list(folded, dir), err
}

func export(dir string, folded *fold.Campaign, write func(*files) error) error {
	// The time tells the campaign from an earlier one of the same name.
	marker := fmt.Sprintf("statewalk export of %s, begun %s\n", folded.Status(false, nil).Campaign, folded.First.UTC().Format(time.RFC3339Nano))
	entries, _ := os.ReadDir(dir)
	if old, _ := os.ReadFile(filepath.Join(dir, exportName)); len(entries) > 0 && string(old) != marker {
		return fmt.Errorf("%s is not empty, and no export of this campaign; choose another folder with -o", shown(dir))
	}
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(filepath.Join(dir, exportName), []byte(marker), 0o666)); err != nil {
		return fmt.Errorf("export the campaign: %w", err)
	}
	to, err := borrowFiles(dir)
	if err != nil {
		return err
	}
	defer to.giveBack()
	return write(to)
}
