package history

import (
	"context"
	"errors"
	"fmt"

	"statewalk/archiver"
	"statewalk/schemas"
)

// Update gives the archive all that the log and the folder's replays hold as of
// the call, and fills typed tables that were dropped. A user who may only read
// is told, and gets the archive as it is.
func (h *History) Update(ctx context.Context, notify func(string), progress func(done, total schemas.Position)) (*archiver.Archive, error) {
	err := h.update(ctx, notify, progress)
	if errors.Is(err, errNoRoom) && !h.temporary {
		// The folder is now seen to be full, and the rest goes into a working copy.
		h.Disconnect()
		err = h.update(ctx, notify, progress)
	}
	switch {
	case errors.Is(err, archiver.ErrReadOnly):
		notify("warning: the archive may be behind, since " + err.Error())
	case errors.Is(err, archiver.ErrOtherLog):
		return nil, fmt.Errorf("%w\nTo query those, leave out the folder. To archive this one beside them, resume it with another --name", err)
	case err != nil:
		return nil, err
	}
	return h.Archive(ctx)
}

func (h *History) update(ctx context.Context, notify func(string), progress func(done, total schemas.Position)) error {
	var end schemas.Position
	if h.Log != nil {
		var err error
		end, err = h.Log.End(ctx)
		if err != nil {
			return err
		}
	}
	warn := WarnDamaged(notify)
	stored := func(receipt archiver.Receipt) {
		for _, aside := range receipt.Damaged {
			warn(aside)
		}
		progress(receipt.Through, max(end, receipt.Through))
	}
	if _, err := h.CatchUp(ctx, stored); err != nil {
		return err
	}
	if h.Dir != "" || h.Log != nil {
		if err := h.CatchUpReplays(ctx, h.Replays(), notify); err != nil {
			return err
		}
	}
	archive, err := h.Archive(ctx)
	if err != nil {
		return err
	}
	return archive.Refill(ctx, stored)
}

// WarnDamaged returns a function that tells of the first few events that are set aside. It is not for concurrent use.
func WarnDamaged(notify func(string)) func(*schemas.SetAside) {
	const most = 10
	told := 0
	return func(aside *schemas.SetAside) {
		what := "the event"
		if aside.Of != "" && !aside.Of.Ordered() {
			what = fmt.Sprintf("the %s event", aside.Of)
		}
		told++
		if told <= most {
			notify(fmt.Sprintf("warning: %s at position %d of the log is set aside: %s", what, aside.Position, aside.Reason))
		} else if told == most+1 {
			notify("warning: further damaged events are only counted")
		}
	}
}
