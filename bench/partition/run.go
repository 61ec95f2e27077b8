package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"statewalk/bench/internal/rig"
	"statewalk/internal/log/bus"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

// An episode is a partition as it happened.
type episode struct {
	partition
	what string
	// recovered is when every service had worked again, or zero.
	cut, healed, recovered time.Time
}

// runIsolated checks what it can even if the schedule has broken off, since that helps to find the cause.
func runIsolated(ctx context.Context, o options) {
	rig.SettleIn()
	c := startCluster(ctx, o.seed)
	rig.Check(c.awaitWork(ctx))
	began := time.Now()
	broken := rig.Try(func() {
		for _, p := range schedule(o.seed, o.duration) {
			rig.Check(wait.Sleep(ctx, calm))
			c.runEpisode(ctx, p)
		}
		rig.Check(wait.Sleep(ctx, calm))
	})
	ended := time.Now()

	rig.Note("stopping and checking")
	broken = errors.Join(broken, rig.Try(func() { c.drain(ctx) }))
	rig.Check(ctx.Err())
	progress, err := readProgress(ctx, c.log)
	if err != nil {
		rig.Check(errors.Join(broken, err))
	}
	outcomes := progress.judge(c.episodes, ended)
	totals, violations := c.verify(ctx)
	for _, outcome := range outcomes {
		violations = errors.Join(violations, outcome.check())
	}
	report(outcomes, totals, ended.Sub(began))
	rig.Check(errors.Join(broken, violations, c.shutDown()))
	fmt.Println("No violation.")
}

// runEpisode exports the corpus and the findings, which the partition must not take away. It then cuts the links,
// heals them, and waits until every service is at work again.
func (c *cluster) runEpisode(ctx context.Context, p partition) {
	c.exports = append(c.exports, c.export(ctx, fmt.Sprint("export-", len(c.exports)+1)))
	what, links := c.linksToCut(ctx, p)
	cut(links)
	e := &episode{partition: p, what: what, cut: time.Now()}
	rig.Note("%s, for %s", what, seconds(p.length))
	rig.Check(wait.Sleep(ctx, p.length))
	heal(links)
	e.healed = time.Now()
	c.episodes = append(c.episodes, e)
	rig.Checkf(c.awaitWork(ctx), "after %s", what)
	e.recovered = time.Now()
}

// drain stops the campaign, and waits until the log stays as it is and the archive has it all.
func (c *cluster) drain(ctx context.Context) {
	c.statewalk(ctx, hostA, "stop")
	rig.Check(c.Await(ctx, "the campaign to drain", func(ctx context.Context) error {
		if err := errors.Join(c.expect(ctx, bus.RoleExecutor, "workers", 0), c.expect(ctx, bus.RoleScheduler, "scheduler_active", 0)); err != nil {
			return err
		}
		if state, err := c.log.QueueState(ctx, schemas.KindExecution); err != nil {
			return err
		} else if state.Backlog > 0 {
			return fmt.Errorf("%d executions wait for an analyzer", state.Backlog)
		}
		end, err := c.log.End(ctx)
		if err != nil {
			return err
		}
		return c.expect(ctx, bus.RoleArchiver, "archived_position", float64(end))
	}))
}

// shutDown fails if a process has not lasted until now, or a service does not end in good order.
func (c *cluster) shutDown() error {
	if err := c.CheckAlive(); err != nil {
		return err
	}
	var err error
	for _, s := range c.services {
		err = errors.Join(err, s.Stop(patience))
	}
	return err
}

func seconds(d time.Duration) string {
	if d == never {
		return "-"
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func report(outcomes []outcome, t totals, elapsed time.Duration) {
	w := rig.NewTable()
	defer w.Flush()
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
	fmt.Fprintf(w, "jobs retried: %d, set aside: %d; changes of scheduler: %d\n", s.JobsRetried, s.JobsSetAside, max(len(t.Holders)-1, 0))
}
