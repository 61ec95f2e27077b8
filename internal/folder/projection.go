package folder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"statewalk/internal/seeds"
	"statewalk/internal/status"
	"statewalk/schemas"
)

// A Projection folds the log into the folder's files. Give it the log from the
// start: it restores files that are missing or changed, and repeats none.
// It is safe for concurrent use.
type Projection struct {
	folder *Folder

	mu      sync.Mutex
	tally   *tally
	plot    plot
	stopped bool
	saved   []Saved
}

// A Saved is a finding with its files, named relative to the folder.
type Saved struct {
	Outcome       schemas.Outcome
	Title         string
	Input, Report string
}

// NewProjection returns the Projection of an empty log.
func NewProjection(f *Folder) *Projection {
	return &Projection{folder: f, tally: newTally(), plot: plot{data: []byte(plotHeader)}}
}

// Kinds lists the kinds of event that Apply needs.
func (*Projection) Kinds() []schemas.Kind { return tallyKinds() }

// Apply folds in the next record, and saves the corpus entry or finding that it
// brings. A record at or before the last position is ignored.
func (p *Projection) Apply(record schemas.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.folder.settled.Store(false)
	added := p.tally.apply(record)
	p.plot.update(p.tally)
	switch {
	case added.entry != nil:
		return p.folder.write(filepath.Join(queueName, entryName(added.entry)), seeds.Encode(added.entry.Input), record.Time)
	case added.finding != nil:
		return p.saveFinding(added.findingID, added.finding, record.Time)
	}
	return nil
}

func (p *Projection) saveFinding(id int, finding *schemas.Finding, found time.Time) error {
	dir, class := crashesName, schemas.OutcomeCrash
	if finding.Outcome == schemas.OutcomeHang {
		dir, class = hangsName, schemas.OutcomeHang
	}
	input := filepath.Join(dir, findingName(id, finding))
	if err := p.folder.write(input, seeds.Encode(finding.Input), found); err != nil {
		return err
	}
	r := report{finding: finding, found: found, input: p.folder.join(input), campaign: p.tally.campaign, ready: p.tally.ready}
	name := filepath.Join(reportsName, fmt.Sprintf("%s-%06d.txt", class, id))
	p.saved = append(p.saved, Saved{class, finding.Title, input, name})
	return p.folder.write(name, r.render(), found)
}

// Findings lists the findings so far, in order of discovery. The list only grows.
func (p *Projection) Findings() []Saved {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.saved[:len(p.saved):len(p.saved)]
}

// Flush writes the files that sum up the records applied so far. running is
// false only at the end of a session, once the whole log has been applied:
// ReadStatus then trusts status.json.
func (p *Projection) Flush(now time.Time, running bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.folder
	f.settled.Store(false)
	p.stopped = !running
	for _, dir := range []string{queueName, crashesName, hangsName, reportsName} {
		if err := os.MkdirAll(f.join(dir), 0o777); err != nil {
			return err
		}
	}
	if err := f.extend(plotName, p.plot.data, p.plot.written); err != nil {
		return err
	}
	p.plot.written = len(p.plot.data)
	current := p.tally.status(running)
	var encoded bytes.Buffer
	if err := current.WriteJSON(&encoded); err != nil {
		return err
	}
	err := errors.Join(
		f.write(graphName, RenderGraph(p.tally.model.States(), p.tally.model.Transitions()), time.Time{}),
		f.write(statsName, renderStats(p.tally, current, now, os.Getpid()), time.Time{}),
		f.write(statusName, encoded.Bytes(), time.Time{}),
	)
	f.settled.Store(err == nil && !running)
	return err
}

// Status sums up the records applied so far. It is running until Flush is told otherwise.
func (p *Projection) Status() status.Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tally.status(!p.stopped)
}
