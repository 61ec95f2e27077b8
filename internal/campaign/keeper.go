package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"statewalk/archiver"
	"statewalk/internal/campaign/stage"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/history"
	"statewalk/schemas"
)

const (
	// guardInterval is the time in which a campaign writes a megabyte or so at its fastest.
	guardInterval = 200 * time.Millisecond
	// walkShare of the time may go into measuring the whole folder. The log is measured at every look.
	walkShare = 0.005
)

// A keeper holds a campaign within its disk budget. It has two loops: guard
// measures and decides, and the archiver moves events on, however long that takes.
type keeper struct {
	log      *bus.Log
	history  *history.History
	archiver *stage.Archiver
	notify   func(string)
	// off says that the user wants no archive.
	off bool

	// latest is guard's last measurement.
	latest atomic.Pointer[disk.Usage]

	// These are guard's. others is what the folder takes besides its log.
	others   disk.Size
	nextWalk time.Time
	sparing  bool
}

func newKeeper(o Options, env *stage.Env, dir, firstName string) *keeper {
	k := &keeper{
		log: env.Log, notify: o.Notify, off: o.NoArchive,
		history: &history.History{
			Name: o.Name, FirstName: firstName, Dir: dir, Log: env.Log, ClickHouse: o.ClickHouse, Budget: disk.Size(o.Settings.DiskBudget),
		},
	}
	k.archiver = stage.NewArchiver(env, "local", k.history, func(ctx context.Context) (disk.Usage, error) {
		usage := *k.latest.Load()
		bulk, err := k.log.BulkSize(ctx)
		usage.Bulk = disk.Size(bulk)
		return usage, err
	})
	return k
}

// prepare refuses an archive that will never work, and a campaign for which no room can be made.
func (k *keeper) prepare(ctx context.Context, newName bool) error {
	if k.history.ClickHouse != nil {
		if err := k.checkArchive(ctx, newName); err != nil && !errors.Is(err, archiver.ErrUnreachable) {
			return err
		}
	}
	usage, err := k.measure(ctx)
	if err != nil || usage.Check() == nil {
		return err
	}
	if k.off || usage.Bulk == 0 {
		return usage.Check()
	}
	unarchived := k.archiver.Round(ctx)
	k.nextWalk = time.Time{}
	usage, err = k.measure(ctx)
	if err != nil || usage.Check() == nil {
		return err
	}
	if unarchived != nil {
		unarchived = fmt.Errorf("archiving would make room, but: %w", unarchived)
	}
	return errors.Join(usage.Check(), unarchived)
}

func (k *keeper) checkArchive(ctx context.Context, newName bool) error {
	archive, err := k.history.Archive(ctx)
	if err == nil {
		err = archive.Migrate(ctx)
	}
	if err != nil || !newName {
		return err
	}
	end, err := archive.End(ctx, archiver.Stream{Campaign: k.history.Name})
	if end > 0 {
		return fmt.Errorf("%s has a campaign named %s already; choose another --name", archive, k.history.Name)
	}
	return err
}

func (k *keeper) measure(ctx context.Context) (disk.Usage, error) {
	dir := k.history.Dir
	log := disk.Size(disk.Used(folder.LogDir(dir)))
	if start := time.Now(); start.After(k.nextWalk) {
		k.others = disk.Size(disk.Used(dir, folder.LogDir(dir)))
		k.nextWalk = start.Add(time.Duration(float64(time.Since(start)) / walkShare))
	}
	free, err := disk.Free(dir)
	if err != nil {
		return disk.Usage{}, err
	}
	bulk, err := k.log.BulkSize(ctx)
	usage := disk.Usage{Budget: k.history.Budget, Folder: log + k.others, Bulk: disk.Size(bulk), Free: disk.Size(free)}
	k.latest.Store(&usage)
	return usage, err
}

func (k *keeper) guard(ctx, lasting context.Context) error {
	ticker := time.NewTicker(guardInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := k.inspect(lasting); err != nil {
			return err
		}
	}
}

// inspect acts on the disk's state, and returns an error if the campaign must stop.
func (k *keeper) inspect(ctx context.Context) error {
	usage, err := k.measure(ctx)
	if err == nil && (usage.Check() != nil || usage.StopsSampling(k.sparing) != k.sparing) {
		// Nothing is decided by an old figure.
		k.nextWalk = time.Time{}
		usage, err = k.measure(ctx)
	}
	if err != nil {
		return err
	}
	if usage.ShouldEvict() {
		k.archiver.Press()
	}
	if err := usage.Check(); err != nil || usage.StopsSampling(k.sparing) == k.sparing {
		return err
	}
	k.sparing = !k.sparing
	event := &schemas.Sampling{Stopped: k.sparing, Reason: usage.String()}
	if k.sparing {
		event.Reason += k.whyNotArchived()
		k.notify("warning: sampling has stopped, since " + event.Reason +
			"\nFuzzing goes on, and only executions with new coverage or a finding get snapshots and states.")
	} else {
		k.notify("sampling goes on: " + event.Reason)
	}
	_, err = k.log.Publish(ctx, event)
	return err
}

func (k *keeper) whyNotArchived() string {
	switch trouble := k.archiver.Trouble(); {
	case k.off:
		return ", and archiving is off"
	case trouble != nil:
		return ", and the executions have nowhere to go: " + trouble.Error()
	case k.history.ClickHouse == nil:
		return ", its archive included"
	}
	return ""
}
