package main

import (
	"fmt"
	"io"
	"time"
)

func seconds(d time.Duration) string {
	if d == never {
		return "-"
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func report(w io.Writer, outcomes []outcome, t totals, elapsed time.Duration) error {
	fmt.Fprintln(w, "partition\tlength\tprogress after cut\tlongest pause in it\tprogress after healing\tall at work")
	var apart time.Duration
	for _, o := range outcomes {
		length, recovery := o.healed.Sub(o.cut), never
		apart += length
		if !o.recovered.IsZero() {
			recovery = o.recovered.Sub(o.healed)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", o.what, seconds(length), seconds(o.afterCut), seconds(o.pause), seconds(o.afterHealing), seconds(recovery))
	}
	s := t.Fold.Status(false, nil)
	fmt.Fprintf(w, "\n%d partitions, for %.0f s of %.0f s\n", len(outcomes), apart.Seconds(), elapsed.Seconds())
	fmt.Fprintf(w, "executions: %d run, %d in the log, %d sequences; %d acknowledgements checked\n", s.Executions, t.Executions, t.Sequences, t.claims)
	fmt.Fprintf(w, "corpus: %d, states: %d, crashes: %d, hangs: %d\n", s.Corpus, s.States, s.Crashes, s.Hangs)
	_, err := fmt.Fprintf(w, "jobs retried: %d, set aside: %d; changes of scheduler: %d\n", s.JobsRetried, s.JobsSetAside, max(len(t.Holders)-1, 0))
	return err
}
