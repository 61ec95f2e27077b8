package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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
func runIsolated(ctx context.Context, o options) error {
	if err := rig.SettleIn(); err != nil {
		return err
	}
	c, err := startCluster(ctx, o.seed)
	if err != nil {
		return err
	}
	if err := c.awaitWork(ctx); err != nil {
		return err
	}
	began := time.Now()
	var episodes []episode
	var exports []string
	var broken error
	for i, p := range schedule(o.seed, o.duration) {
		exports = append(exports, fmt.Sprint("export-", i+1))
		var e episode
		e, broken = c.runEpisode(ctx, p, exports[i])
		if !e.healed.IsZero() {
			episodes = append(episodes, e)
		}
		if broken != nil {
			break
		}
	}
	if broken == nil {
		broken = wait.Sleep(ctx, calm)
	}
	ended := time.Now()
	rig.Note("stopping and checking")
	broken = errors.Join(broken, c.drain(ctx))
	if ctx.Err() != nil {
		return ctx.Err()
	}
	progress, err := readProgress(ctx, c.log)
	if err != nil {
		return errors.Join(broken, err)
	}
	outcomes := progress.judge(episodes, ended)
	totals, violations := c.verify(ctx, exports)
	for _, outcome := range outcomes {
		violations = errors.Join(violations, outcome.check())
	}
	printed := rig.PrintTable(func(w io.Writer) error { return report(w, outcomes, totals, ended.Sub(began)) })
	if err := errors.Join(printed, broken, violations, c.shutDown()); err != nil {
		return err
	}
	_, err = fmt.Println("No violation.")
	return err
}

// runEpisode exports the corpus and the findings, which the partition must not take away. It then cuts the links,
// heals them, and waits until every service is at work again.
func (c *cluster) runEpisode(ctx context.Context, p partition, export string) (e episode, err error) {
	if err := errors.Join(wait.Sleep(ctx, calm), c.export(ctx, export)); err != nil {
		return e, err
	}
	what, links, err := c.linksToCut(ctx, p)
	if err != nil {
		return e, err
	}
	if err := cut(links); err != nil {
		return e, err
	}
	e = episode{partition: p, what: what, cut: time.Now()}
	rig.Note("%s, for %s", what, seconds(p.length))
	if err := errors.Join(wait.Sleep(ctx, p.length), heal(links)); err != nil {
		return e, err
	}
	e.healed = time.Now()
	if err := c.awaitWork(ctx); err != nil {
		return e, fmt.Errorf("after %s: %w", what, err)
	}
	e.recovered = time.Now()
	return e, nil
}

// drain stops the campaign, and waits until the log stays as it is and the archive has it all.
func (c *cluster) drain(ctx context.Context) error {
	if _, err := c.statewalk(ctx, hostA, "stop"); err != nil {
		return err
	}
	return c.Await(ctx, "the campaign to drain", func(ctx context.Context) error {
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
	})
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
