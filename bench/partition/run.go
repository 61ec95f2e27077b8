package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"statewalk/internal/log/bus"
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
	if err := settleIn(); err != nil {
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
		e, broken = c.endure(ctx, p, exports[i])
		if !e.healed.IsZero() {
			episodes = append(episodes, e)
		}
		if broken != nil {
			break
		}
	}
	if broken == nil {
		broken = sleep(ctx, calm)
	}
	ended := time.Now()
	note("stopping and checking")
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
	if err := errors.Join(report(os.Stdout, outcomes, totals, ended.Sub(began)), broken, violations, c.shutDown()); err != nil {
		return err
	}
	_, err = fmt.Println("No violation.")
	return err
}

// note has the time, by which the logs can be searched.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// endure exports what the partition must not take away, makes the partition, and waits until all have got over it.
func (c *cluster) endure(ctx context.Context, p partition, export string) (e episode, err error) {
	if err := errors.Join(sleep(ctx, calm), c.export(ctx, export)); err != nil {
		return e, err
	}
	what, links, err := c.aim(ctx, p)
	if err != nil {
		return e, err
	}
	if err := cut(links); err != nil {
		return e, err
	}
	e = episode{partition: p, what: what, cut: time.Now()}
	note("%s, for %s", what, seconds(p.length))
	if err := errors.Join(sleep(ctx, p.length), heal(links)); err != nil {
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
	return c.await(ctx, "the campaign to drain", func(ctx context.Context) error {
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
	if err := c.checkAlive(); err != nil {
		return err
	}
	var err error
	for _, s := range c.services {
		err = errors.Join(err, s.terminate())
	}
	return err
}
