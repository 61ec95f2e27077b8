package folder

import (
	"context"
	"errors"
	"fmt"

	"statewalk/internal/explain"
	"statewalk/internal/log/fold"
	"statewalk/schemas"
)

// ReadTally is ReadFold.
func ReadTally(ctx context.Context, dir string, notify func(string)) (*fold.Campaign, error) {
	return ReadFold(ctx, dir, notify)
}

// ReadFold folds the log of the campaign in dir, running or not.
func ReadFold(ctx context.Context, dir string, notify func(string)) (*fold.Campaign, error) {
	for again := true; ; again = false {
		visit, err := Open(ctx, dir, notify)
		if err != nil {
			return nil, err
		}
		if visit.Log == nil {
			return nil, errors.Join(fmt.Errorf("the campaign in %s has no log; `statewalk sql` can read its archive", shown(dir)), visit.Close())
		}
		t, err := fold.Load(ctx, visit.Log)
		// A running campaign may have ended meanwhile.
		err = errors.Join(err, visit.Close())
		if err == nil || visit.Left == nil || !again || ctx.Err() != nil {
			return t, err
		}
	}
}

// Machine returns that of a campaign's corpus under the replay with the name.
func (r Replays) Machine(name string, t *fold.Campaign) (*explain.Machine, error) {
	replay, err := r.Load(name)
	if err != nil {
		return nil, err
	}
	return explain.OfReplay(t.Scheduler.Model().Corpus(), replay, func(visit func(schemas.Stored) error) error {
		return r.Read(name, replay.ID, 1, visit)
	})
}
