package campaign

import (
	"context"
	"errors"
	"time"

	"statewalk/archiver"
	"statewalk/internal/log/history"
)

// A session's end waits this long for a private archive, which `sql` brings up
// to date anyway. It waits for a shared one as long as batches come at this pace.
const finishPatience = 5 * time.Second

// archive starts the archiver. The function that it returns has one more round made.
func (k *keeper) archive(lasting context.Context) (finish func()) {
	if k.off {
		return func() {}
	}
	patient, giveUp := context.WithCancel(lasting)
	running, end := context.WithCancel(patient)
	done := make(chan struct{})
	var last error
	go func() {
		defer close(done)
		last = k.archiver.Run(running, patient)
	}()
	return func() {
		end()
		k.await(done)
		giveUp()
		<-done
		switch {
		case k.history.ClickHouse == nil, errors.Is(last, archiver.ErrOtherLog), errors.Is(last, history.ErrElsewhere):
		case last != nil:
			k.notify("warning: " + k.history.ClickHouse.String() + " lacks the last events; `statewalk sql` or the next session will add them")
		default:
			k.notify("the campaign is archived as " + k.history.Name + " in " + k.history.ClickHouse.String() + "; give `sql` and `replay` that URL too")
		}
	}
}

func (k *keeper) await(done <-chan struct{}) {
	progress := k.archiver.Progress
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
