package folder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
	"statewalk/internal/seeds"
)

// A Projection keeps a folder's files in step with a fold. It restores files
// that are missing or changed, and repeats none. It is not safe for concurrent use.
type Projection struct {
	files  *files
	folded *fold.Campaign
	// entries and plotted are how much of the corpus and of plot_data is written.
	entries, plotted int
	findings         findingList
}

// NewProjection writes nothing yet.
func NewProjection(f *Folder, folded *fold.Campaign) *Projection {
	return &Projection{files: &f.files, folded: folded, findings: findingList{dir: f.path}}
}

// Update saves the corpus entries and the findings that are new or revised. It returns the findings that are open
// and were not before: new ones, and reopened ones.
func (p *Projection) Update() ([]Saved, error) {
	for _, entry := range p.folded.Scheduler.Model().Corpus()[p.entries:] {
		if err := p.files.write(filepath.Join(queueName, fold.EntryName(entry)), seeds.Encode(entry.Input), entry.Found); err != nil {
			return nil, err
		}
		p.entries++
	}
	before := slices.Clone(p.findings.saved)
	err := p.findings.update(p.folded, p.files)
	var opened []Saved
	for i, now := range p.findings.saved {
		if !now.Verdict.Closes() && (i >= len(before) || before[i].Verdict.Closes()) {
			opened = append(opened, now)
		}
	}
	return opened, err
}

// Findings lists those that are saved, in order of discovery.
func (p *Projection) Findings() []Saved { return p.findings.saved }

// Flush writes the files that sum up the fold. current.Running may be false only once the
// whole log has been applied, since ReadStatus then trusts status.json.
func (p *Projection) Flush(now time.Time, current status.Status) error {
	f := p.files
	f.settled.Store(false)
	for _, dir := range []string{queueName, crashesName, hangsName, reportsName} {
		if err := os.MkdirAll(f.join(dir), 0o777); err != nil {
			return err
		}
	}
	if err := f.extend(plotName, p.folded.Plot.Data, p.plotted); err != nil {
		return err
	}
	p.plotted = len(p.folded.Plot.Data)
	var encoded bytes.Buffer
	if err := current.WriteJSON(&encoded); err != nil {
		return err
	}
	err := errors.Join(
		f.write(graphName, RenderGraph(explain.Of(p.folded)), time.Time{}),
		p.writeStats(now, current),
		f.write(statusName, encoded.Bytes(), time.Time{}),
	)
	f.settled.Store(err == nil && !current.Running)
	return err
}

// writeStats holds fuzzer_stats back until afl-whatsup can divide by its counts. Till then it says "starting up".
func (p *Projection) writeStats(now time.Time, current status.Status) error {
	err := p.files.write(setupName, []byte(fold.Setup), time.Time{})
	if err != nil || current.Executions == 0 || current.Corpus == 0 {
		return err
	}
	return p.files.write(statsName, p.folded.RenderStats(current, now, os.Getpid()), time.Time{})
}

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
