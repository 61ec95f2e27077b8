package folder

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"statewalk/internal/bug"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// A Listed is a finding as `statewalk findings` shows it.
type Listed struct {
	// ID is the same in every campaign on the same source code.
	ID    string   `json:"id"`
	Kind  string   `json:"kind"`
	Title string   `json:"title"`
	Stack []string `json:"stack"`
	// Function, File and Line are where the bug is taken to be.
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Input, Original, Report and Folder are paths.
	Input    string `json:"input"`
	Original string `json:"original"`
	Report   string `json:"report"`
	Folder   string `json:"folder"`
	// Count is how many inputs ran into it.
	Count int64 `json:"count"`
	// Rate is Reproduced over Reruns, or 0 without any.
	Reruns     int     `json:"reruns"`
	Reproduced int     `json:"reproduced"`
	Rate       float64 `json:"rate"`
	// Messages and Bytes are those of Input.
	Messages int               `json:"messages"`
	Bytes    int               `json:"bytes"`
	Minimal  bool              `json:"minimal"`
	Unzeroed bool              `json:"unzeroed"`
	States   []schemas.StateID `json:"states"`
	// Schedule is the value of --schedule that Input needs, or empty.
	Schedule string `json:"schedule"`
	// Fixed says that a later session's build no longer has it.
	Fixed bool `json:"fixed"`
	// Known says that a list of known findings has it, and Recheck what it did on another build.
	Known   bool     `json:"known,omitempty"`
	Recheck *Recheck `json:"recheck,omitempty"`

	Saved Saved `json:"-"`
}

// A Recheck is what a finding's inputs do now.
type Recheck struct {
	Verdict schemas.Verdict `json:"verdict"`
	// Title is that of the crash or hang, if there is one.
	Title string `json:"title,omitempty"`
	// Why says why it cannot tell.
	Why string `json:"why,omitempty"`
}

// Remains reports whether the finding still counts: the latest recheck, if there was one, has not closed it.
func (f Listed) Remains() bool {
	if f.Recheck == nil {
		return !f.Fixed
	}
	return !f.Recheck.Verdict.Closes()
}

// A Listing is in order of discovery.
type Listing []Listed

// list takes the campaign's folder, which may be empty, and the folder that has the findings' files.
func list(folded *fold.Campaign, home, dir string) Listing {
	listing := Listing{}
	for _, s := range collect(folded) {
		s.Session = Relocate(home, s.Campaign, s.Ready)
		stack := []string{}
		for _, frame := range s.Stack {
			stack = append(stack, cmp.Or(frame.Function, frame.String()))
		}
		at := bug.Blamed(s.Finding)
		listing = append(listing, Listed{
			ID: s.Signature, Kind: s.Label(), Title: s.Title, Stack: stack, Function: at.Function, File: at.File, Line: at.Line,
			Input: filepath.Join(dir, s.Folder, inputName), Original: filepath.Join(dir, s.Folder, originalName),
			Report: filepath.Join(dir, s.Report), Folder: filepath.Join(dir, s.Folder), Count: max(folded.Hits[s.Signature], 1),
			Reruns: s.Reruns, Reproduced: s.Reproduced, Rate: float64(s.Reproduced) / float64(max(s.Reruns, 1)),
			Messages: len(s.Input), Bytes: s.Input.Size(), Minimal: s.Minimal, Unzeroed: s.Unzeroed, Schedule: s.Schedule.String(),
			States: append([]schemas.StateID{}, s.path.States...), Fixed: s.Verdict.Closes(), Saved: s,
		})
	}
	return listing
}

// Show writes a table for people.
func (l Listing) Show(w io.Writer) error {
	if len(l) == 0 {
		_, err := io.WriteString(w, "no findings\n")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if l[0].Recheck != nil {
		fmt.Fprintln(table, "id\tnow\ttitle")
	} else {
		fmt.Fprintln(table, "id\tkind\tcount\treproduced\tmessages\tbytes\ttitle\tfolder")
	}
	for _, f := range l {
		title := shown(f.Title)
		if verdict := f.Saved.Verdict; f.Recheck == nil && verdict != "" && verdict != schemas.VerdictStillThere {
			title += " [" + shown(string(verdict)) + "]"
		}
		if f.Known {
			title += " [known]"
		}
		switch {
		case f.Recheck == nil:
			fmt.Fprintf(table, "%s\t%s\t%d\t%d/%d\t%d\t%d\t%s\t%s\n",
				shown(f.ID), shown(f.Kind), f.Count, f.Reproduced, f.Reruns, f.Messages, f.Bytes, title, shown(f.Folder))
		case f.Recheck.Verdict == schemas.VerdictDifferent:
			fmt.Fprintf(table, "%s\t%s\t%s; now %s\n", shown(f.ID), f.Recheck.Verdict, title, shown(f.Recheck.Title))
		case f.Recheck.Verdict == schemas.VerdictUnknown:
			fmt.Fprintf(table, "%s\t%s\t%s; %s\n", shown(f.ID), f.Recheck.Verdict, title, f.Recheck.Why)
		default:
			fmt.Fprintf(table, "%s\t%s\t%s\n", shown(f.ID), f.Recheck.Verdict, title)
		}
	}
	return table.Flush()
}
