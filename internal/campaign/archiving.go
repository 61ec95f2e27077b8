package campaign

import (
	"context"
	"errors"
	"time"

	"statewalk/archiver"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/history"
	"statewalk/schemas"
)

const (
	// archiveInterval is between rounds. Each makes new parts in a dozen tables, which ClickHouse must merge.
	archiveInterval = 8 * time.Second
	// soonestRound is that interval when the disk is short, and latestRound after many failures.
	soonestRound, latestRound = time.Second, 30 * time.Second
	// A session's end waits this long for a private archive, which `sql` brings
	// up to date anyway. It waits for a shared one as long as batches come at this pace.
	finishPatience = 5 * time.Second
)

// archive copies the log in rounds, and outlasts any failure. The function that it returns has one more round made.
func (k *keeper) archive(lasting context.Context, setAside func(context.Context, *schemas.SetAside) error) (finish func()) {
	if k.off {
		return func() {}
	}
	ctx, cancel := context.WithCancel(lasting)
	ending, progress, done := make(chan struct{}), make(chan struct{}, 1), make(chan struct{})
	stored := func(receipt archiver.Receipt) {
		for _, aside := range receipt.Damaged {
			_ = setAside(lasting, aside) // If the log fails, the stages say so.
		}
		select {
		case progress <- struct{}{}:
		default:
		}
	}
	var last error
	go func() {
		defer close(done)
		last = k.rounds(ctx, ending, stored)
	}()
	return func() {
		close(ending)
		k.await(done, progress)
		cancel()
		switch <-done; {
		case k.history.ClickHouse == nil, errors.Is(last, archiver.ErrOtherLog), errors.Is(last, history.ErrElsewhere):
		case last != nil:
			k.notify("warning: " + k.history.ClickHouse.String() + " lacks the last events; `statewalk sql` or the next session will add them")
		default:
			k.notify("the campaign is archived as " + k.history.Name + " in " + k.history.ClickHouse.String() + "; give `sql` and `replay` that URL too")
		}
	}
}

func (k *keeper) await(done, progress <-chan struct{}) {
	if k.history.ClickHouse == nil {
		progress = nil
	}
	slow := time.AfterFunc(2*finishPatience, func() { k.notify("archiving the last events; Ctrl-C leaves them for `statewalk sql`") })
	defer slow.Stop()
	for {
		select {
		case <-progress:
		case <-done:
			return
		case <-time.After(finishPatience):
			return
		}
	}
}

// rounds returns the error of the last one.
func (k *keeper) rounds(ctx context.Context, ending <-chan struct{}, stored func(archiver.Receipt)) error {
	retry := soonestRound
	for isLast := false; ; {
		err := k.round(ctx, stored)
		if ctx.Err() == nil {
			k.report(err)
		}
		if isLast || ctx.Err() != nil {
			return err
		}
		least, rest := soonestRound, archiveInterval-soonestRound
		if err != nil {
			least, rest, retry = retry, 0, min(2*retry, latestRound)
		} else {
			retry = soonestRound
		}
		isLast = sleep(least, nil, ending) || sleep(rest, k.pressed, ending)
	}
}

// sleep reports whether it was ending that cut it short.
func sleep(d time.Duration, wake, ending <-chan struct{}) bool {
	select {
	case <-ending:
		return true
	case <-wake:
	case <-time.After(d):
	}
	return false
}

// report tells the user when archiving stops or starts to work.
func (k *keeper) report(err error) {
	if err == nil {
		if k.trouble.Swap(nil) != nil {
			k.notify("the archive has caught up")
		}
		return
	}
	switch first := k.trouble.Swap(new(err.Error())) == nil; {
	case !first:
	case errors.Is(err, archiver.ErrNoServer):
		k.notify("no ClickHouse server is installed, so the history stays in the log; only `statewalk sql` needs one")
	case errors.Is(err, archiver.ErrOtherLog):
		k.notify("warning: " + err.Error() + "\nFuzzing goes on without archiving; resume with another --name to have it.")
	case errors.Is(err, history.ErrElsewhere):
		k.notify("warning: " + err.Error() + "\nFuzzing goes on, but nothing is archived until those can be read.")
	default:
		k.notify("warning: " + err.Error() + "\nFuzzing goes on, and the archive will catch up from the log.")
	}
}

func (k *keeper) round(ctx context.Context, stored func(archiver.Receipt)) error {
	var evictErr error
	through, err := k.history.CatchUp(ctx, func(receipt archiver.Receipt) {
		stored(receipt)
		evictErr = errors.Join(evictErr, k.evict(ctx, receipt.Through))
	})
	if err == nil {
		err = errors.Join(evictErr, k.evict(ctx, through))
	}
	if err != nil {
		k.history.Disconnect()
	}
	return err
}

// evict takes executions out of the log if room is wanted, and they are both archived and analysed.
func (k *keeper) evict(ctx context.Context, archived schemas.Position) error {
	through := min(archived, schemas.Position(max(k.needed.Load(), 1)-1))
	usage := *k.latest.Load()
	bulk, err := k.log.BulkSize(ctx)
	if usage.Bulk = disk.Size(bulk); err != nil || through <= k.evicted || !usage.ShouldEvict() {
		return err
	}
	archive, err := k.history.Archive(ctx)
	if err != nil {
		return err
	}
	if err := k.history.Secure(ctx, through); err != nil {
		return err
	}
	if now := time.Now(); k.history.ClickHouse == nil {
		// Files are stamped by a coarser clock.
		if err := disk.SyncSince(folder.ArchiveDir(k.history.Dir), k.synced.Add(-time.Second)); err != nil {
			return err
		}
		k.synced = now
	}
	if k.evicted == 0 {
		k.notify("to save space, older executions now move from the log to the archive in " + archive.String() + "; replay reads them there")
	}
	if err := k.log.Evict(ctx, through, k.history.ArchivedAs(), archive.String()); err != nil {
		return err
	}
	k.evicted = through
	return nil
}
