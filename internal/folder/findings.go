package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"statewalk/internal/seeds"
	"statewalk/internal/tally"
	"statewalk/schemas"
)

// A Saved is a finding with its files, named relative to the folder.
type Saved struct {
	*schemas.Finding
	File, Report string
}

// A findingList numbers the findings of a Tally, crashes and hangs apart.
type findingList struct {
	saved []Saved
	count map[schemas.Outcome]int
}

// update saves the new ones, unless to is nil.
func (l *findingList) update(t *tally.Tally, to *files) error {
	if len(l.saved) == t.Crashes.Count+t.Hangs.Count {
		return nil
	}
	r, seen := report{campaign: new(schemas.Campaign), ready: new(schemas.Ready)}, 0
	for _, record := range t.Brief.Records {
		switch event := record.Event.(type) {
		case *schemas.Campaign:
			r.campaign = event
		case *schemas.Ready:
			r.ready = event
		case *schemas.Finding:
			if seen++; seen <= len(l.saved) {
				continue
			}
			r.finding, r.found = event, record.Time
			if err := l.add(r, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *findingList) add(r report, to *files) error {
	dir, class := crashesName, schemas.OutcomeCrash
	if r.finding.Outcome == schemas.OutcomeHang {
		dir, class = hangsName, schemas.OutcomeHang
	}
	if l.count == nil {
		l.count = map[schemas.Outcome]int{}
	}
	id := l.count[class]
	saved := Saved{r.finding, filepath.Join(dir, findingName(id, r.finding)), filepath.Join(reportsName, fmt.Sprintf("%s-%06d.txt", class, id))}
	if to != nil {
		r.input = to.join(saved.File)
		if err := errors.Join(to.write(saved.File, seeds.Encode(r.finding.Input), r.found), to.write(saved.Report, r.render(), r.found)); err != nil {
			return err
		}
	}
	l.saved, l.count[class] = append(l.saved, saved), id+1
	return nil
}

// A Listed is a finding as `statewalk findings` shows it.
type Listed struct {
	Kind  schemas.Outcome `json:"kind"`
	Title string          `json:"title"`
	Stack []string        `json:"stack"`
	// Input and Report are paths.
	Input  string `json:"input"`
	Report string `json:"report"`
	// Count is how many inputs ran into it.
	Count int64 `json:"count"`
}

// A Listing is in order of discovery.
type Listing []Listed

func (l *findingList) list(t *tally.Tally, dir string) Listing {
	listing := Listing{}
	for _, saved := range l.saved {
		stack := []string{}
		for _, frame := range saved.Stack {
			stack = append(stack, cmp.Or(frame.Function, frame.String()))
		}
		listing = append(listing, Listed{
			saved.Outcome, saved.Title, stack, filepath.Join(dir, saved.File), filepath.Join(dir, saved.Report), max(t.Hits[saved.Signature], 1),
		})
	}
	return listing
}

// ReadFindings lists those of the campaign in dir, running or not.
func ReadFindings(ctx context.Context, dir string, notify func(string)) (listing Listing, err error) {
	visit, err := Open(ctx, dir, notify)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, visit.Close()) }()
	if visit.Log == nil {
		return nil, fmt.Errorf("the campaign in %s has no log; `statewalk sql` can read its archive", shown(dir))
	}
	t, err := tally.Load(ctx, visit.Log)
	if err != nil {
		return nil, err
	}
	// A running campaign writes the files itself. One that was killed may have missed the last.
	var to *files
	if visit.Left == nil {
		if to, err = borrowFiles(dir); err != nil {
			return nil, err
		}
		defer to.giveBack()
	}
	var found findingList
	err = found.update(t, to)
	return found.list(t, dir), err
}

// Show writes a table for people.
func (l Listing) Show(w io.Writer) error {
	if len(l) == 0 {
		_, err := io.WriteString(w, "no findings\n")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kind\tcount\ttitle\treport")
	for _, finding := range l {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", shown(string(finding.Kind)), finding.Count, shown(finding.Title), shown(finding.Report))
	}
	return table.Flush()
}
