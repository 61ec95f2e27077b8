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
	"statewalk/internal/log/bus"
	"statewalk/internal/log/history"
	"statewalk/internal/wait"
	"statewalk/schemas"
)

const (
	// guardInterval is the time in which a campaign writes a megabyte or so at its fastest.
	guardInterval = 200 * time.Millisecond
	// walkShare of the time may go into measuring the whole folder. The log is measured at every look.
	walkShare = 0.005
)

// A diskBudget keeps a campaign's folder within its budget, in the steps that disk.Usage defines: archived executions
// are evicted from the log, then sampling stops, and at last the session does. It has two loops. guard measures and
// decides, and the archiver copies and evicts, however long that takes.
type diskBudget struct {
	log      *bus.Log
	history  *history.History
	archiver *stage.Archiver
	notify   func(string)
	// off says that the user wants no archive.
	off bool

	// latest is guard's last measurement.
	latest atomic.Pointer[disk.Usage]

	// Only guard uses these. others is what the folder takes besides its log, as of the last walk through it.
	others          disk.Size
	nextWalk        time.Time
	samplingStopped bool
}

func newDiskBudget(o Options, env *stage.Env, dir, firstName string) *diskBudget {
	b := &diskBudget{log: env.Log, notify: o.Notify, off: o.NoArchive}
	b.history = Location{Dir: dir, ClickHouse: o.ClickHouse, Campaign: o.Name, Log: env.Log}.history()
	b.history.FirstName = firstName
	b.history.Budget = disk.Size(o.Settings.DiskBudget)
	b.archiver = stage.NewArchiver(env, "local", b.history, func(ctx context.Context) (disk.Usage, error) {
		usage := *b.latest.Load()
		bulk, err := b.log.BulkSize(ctx)
		usage.Bulk = disk.Size(bulk)
		return usage, err
	})
	return b
}

// prepare refuses an archive that will never work, and a campaign for which no room can be made.
func (b *diskBudget) prepare(ctx context.Context, newName bool) error {
	if b.history.ClickHouse != nil {
		if err := b.checkArchive(ctx, newName); err != nil && !errors.Is(err, archiver.ErrUnreachable) {
			return err
		}
	}
	usage, err := b.measure(ctx)
	var unarchived error
	if err == nil && usage.Check() != nil && !b.off && usage.Bulk > 0 {
		if err := b.archiver.Round(ctx); err != nil {
			unarchived = fmt.Errorf("archiving would make room, but: %w", err)
		}
		b.nextWalk = time.Time{}
		usage, err = b.measure(ctx)
	}
	if err != nil || usage.Check() == nil {
		return err
	}
	return errors.Join(usage.Check(), unarchived)
}

// checkArchive connects to a shared archive, and refuses a new name that it has already.
func (b *diskBudget) checkArchive(ctx context.Context, newName bool) error {
	archive, err := b.history.Archive(ctx)
	if err == nil {
		err = archive.Migrate(ctx)
	}
	if err != nil || !newName {
		return err
	}
	end, err := archive.End(ctx, archiver.Stream{Campaign: b.history.Name})
	if end > 0 {
		return fmt.Errorf("%s has a campaign named %s already; choose another --name", archive, b.history.Name)
	}
	return err
}

func (b *diskBudget) measure(ctx context.Context) (disk.Usage, error) {
	dir, logDir := b.history.Dir, b.history.LogDir
	log := disk.Size(disk.Used(logDir))
	if start := time.Now(); start.After(b.nextWalk) {
		b.others = disk.Size(disk.Used(dir, logDir))
		b.nextWalk = start.Add(time.Duration(float64(time.Since(start)) / walkShare))
	}
	free, err := disk.Free(dir)
	if err != nil {
		return disk.Usage{}, err
	}
	bulk, err := b.log.BulkSize(ctx)
	usage := disk.Usage{Budget: b.history.Budget, Folder: log + b.others, Bulk: disk.Size(bulk), Free: disk.Size(free)}
	b.latest.Store(&usage)
	return usage, err
}

func (b *diskBudget) guard(ctx, lasting context.Context) error {
	for wait.Sleep(ctx, guardInterval) == nil {
		if err := b.inspect(lasting); err != nil {
			return err
		}
	}
	return nil
}

// inspect acts on the disk's state, and returns an error if the campaign must stop.
func (b *diskBudget) inspect(ctx context.Context) error {
	usage, err := b.measure(ctx)
	if err == nil && (usage.Check() != nil || usage.StopsSampling(b.samplingStopped) != b.samplingStopped) {
		// The last walk may be old, and so is repeated before anything is decided.
		b.nextWalk = time.Time{}
		usage, err = b.measure(ctx)
	}
	if err != nil {
		return err
	}
	if usage.ShouldEvict() {
		b.archiver.Press()
	}
	if err := usage.Check(); err != nil || usage.StopsSampling(b.samplingStopped) == b.samplingStopped {
		return err
	}
	b.samplingStopped = !b.samplingStopped
	event := &schemas.Sampling{Stopped: b.samplingStopped, Reason: usage.String()}
	if b.samplingStopped {
		event.Reason += b.whyNotArchived()
		b.notify("warning: sampling has stopped, since " + event.Reason +
			"\nFuzzing goes on, and only executions with new coverage or a finding get snapshots and states.")
	} else {
		b.notify("sampling goes on: " + event.Reason)
	}
	_, err = b.log.Publish(ctx, event)
	return err
}

func (b *diskBudget) whyNotArchived() string {
	switch trouble := b.archiver.Trouble(); {
	case b.off:
		return ", and archiving is off"
	case trouble != nil:
		return ", and the executions have nowhere to go: " + trouble.Error()
	case b.history.ClickHouse == nil:
		return ", its archive included"
	}
	return ""
}

// finishPatience is how long the end of a session waits for a private archive, which `sql` brings up
// to date anyway. For a shared one, it is how long it waits for each further batch.
const finishPatience = 5 * time.Second

// archive starts the archiver. finish lets it make one more round, and tells the user if that has left events out.
func (b *diskBudget) archive(lasting context.Context) (finish func()) {
	if b.off {
		return func() {}
	}
	patient, giveUp := context.WithCancel(lasting)
	running, end := context.WithCancel(patient)
	done := make(chan struct{})
	var last error
	go func() {
		defer close(done)
		last = b.archiver.Run(running, patient)
	}()
	return func() {
		end()
		b.await(done)
		giveUp()
		<-done
		switch {
		case b.history.ClickHouse == nil, errors.Is(last, archiver.ErrOtherLog), errors.Is(last, history.ErrElsewhere):
		case last != nil:
			b.notify("warning: " + b.history.ClickHouse.String() + " lacks the last events; `statewalk sql` or the next session will add them")
		default:
			b.notify("the campaign is archived as " + b.history.Name + " in " + b.history.ClickHouse.String() + "; give `sql` and `replay` that URL too")
		}
	}
}

func (b *diskBudget) await(done <-chan struct{}) {
	progress := b.archiver.Progress
	if b.history.ClickHouse == nil {
		progress = nil
	}
	slow := time.AfterFunc(2*finishPatience, func() { b.notify("archiving the last events; Ctrl-C leaves them for `statewalk sql`") })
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
