package ui

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"statewalk/internal/folder"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/history"
	"statewalk/internal/tool/replay"
	"statewalk/schemas"
)

const (
	// refreshInterval lies between two looks at the log. shiftLength is how long old events are read at each.
	refreshInterval = time.Second
	shiftLength     = 150 * time.Millisecond
	// retryInterval is for a campaign that cannot be read, and shows no sign of change.
	retryInterval = 5 * time.Second
)

// A follower keeps the documents of a campaign up to date. It has a finished campaign's
// folder only while there is something to read, and leaves when a session wants it.
type follower struct {
	source  Source
	publish func(*edition)

	past *past
	// ahead is from the checkpoint, and stands in for the past until that has caught up.
	ahead   *fold.Campaign
	sweeper *sweeper
	phase   phase
	trouble string

	// last is the latest edition, which was made of shown.
	last  *edition
	shown basis
}

// A basis changes whenever the campaign's document would.
type basis struct {
	past          *past
	present, read schemas.Position
	phase         phase
	trouble, note string
	sweep         sweepBasis
}

type sweepBasis struct {
	result *replay.Sweep
	book   *replyBook
	heard  int
}

func newFollower(source Source, publish func(*edition)) *follower {
	return &follower{source: source, publish: publish, past: newPast(), sweeper: &sweeper{choice: source.Sweep}, phase: phaseNotBegun}
}

// run returns when ctx ends, or if the campaign cannot be read at the start. Later failures go on the page.
func (f *follower) run(ctx context.Context) error {
	for {
		stamp := f.stamp()
		patience, err := f.visit(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && f.last == nil:
			return err
		case err != nil:
			f.trouble = "The campaign cannot be read now: " + showError(err)
			if err := f.show(); err != nil {
				return err
			}
		}
		for waited := time.Duration(0); waited == 0 || f.stamp() == stamp && (patience == 0 || waited < patience); waited += refreshInterval {
			if err := rest(ctx, refreshInterval); err != nil {
				return err
			}
		}
	}
}

func (f *follower) stamp() string {
	if f.source.Dir == "" {
		return ""
	}
	return folder.Stamp(f.source.Dir)
}

// visit returns after how long to come back though the folder is unchanged, or 0 for never.
func (f *follower) visit(ctx context.Context) (patience time.Duration, err error) {
	if f.source.Dir != "" {
		var gone func()
		ctx, gone = folder.GiveWay(ctx, f.source.Dir)
		defer gone()
	}
	switch err := f.source.Read(ctx, func(h *history.History) error { return f.follow(ctx, h) }); {
	case err == nil:
		return 0, nil
	case ctx.Err() != nil, errors.Is(err, history.ErrCampaignEnded):
		return refreshInterval, nil
	case errors.Is(err, history.ErrNotBegun):
		f.reset()
		return retryInterval, f.show()
	default:
		return retryInterval, err
	}
}

func (f *follower) reset() {
	f.past, f.ahead, f.sweeper, f.phase, f.trouble = newPast(), nil, &sweeper{choice: f.source.Sweep}, phaseNotBegun, ""
}

// follow returns nil only for a folder whose campaign is not running, and has been read.
func (f *follower) follow(ctx context.Context, h *history.History) error {
	if err := f.arrive(ctx, h); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer f.sweeper.collect(true)
	defer cancel()
	for {
		whole, err := f.catchUp(ctx, h)
		if err != nil {
			return err
		}
		f.phase, f.trouble = phaseOf(h, f.present()), ""
		f.sweeper.collect(false)
		if whole && f.sweeper.due(f.present(), f.phase.mayGrow()) {
			f.sweeper.start(ctx, h, f.present(), f.phase.mayGrow())
		}
		if err := f.show(); err != nil {
			return err
		}
		fetched, err := f.past.replies.fetch(ctx, h, shiftOf(shiftLength))
		switch busy := fetched || !whole; {
		case err != nil:
			return err
		case !busy && f.sweeper.running == nil && h.Dir != "" && !h.Attached:
			return nil
		case !busy || f.phase.mayGrow():
			err = rest(ctx, refreshInterval)
		}
		if err != nil {
			return err
		}
	}
}

// arrive keeps what earlier visits have read, if this is the same log.
func (f *follower) arrive(ctx context.Context, h *history.History) error {
	same, err := f.past.continues(ctx, h)
	if err != nil {
		return err
	} else if !same {
		f.reset()
	}
	f.sweeper.retry()
	f.past.replies.retry()
	if h.Log != nil {
		f.ahead, err = fold.Load(ctx, h.Log)
	}
	return err
}

// catchUp reports whether the past has reached the present.
func (f *follower) catchUp(ctx context.Context, h *history.History) (whole bool, err error) {
	if h.Log != nil && h.Dir == "" {
		if err := h.Log.CheckSame(ctx); err != nil {
			return false, err
		}
	}
	if f.ahead != nil {
		_, err := readFrom(ctx, h, f.ahead.Position()+1, func(record schemas.Record) bool {
			f.ahead.Apply(record)
			return true
		})
		if err != nil {
			return false, err
		}
	}
	// Without a stand-in, the page would fall behind if this paused. An archive may be long, and has none.
	var work shift
	if f.ahead != nil || h.Log == nil {
		work = shiftOf(shiftLength)
	}
	whole, err = readFrom(ctx, h, f.past.Position()+1, func(record schemas.Record) bool {
		f.past.apply(record)
		return !work.over()
	})
	if whole {
		f.ahead = nil
	}
	return whole, err
}

func (f *follower) present() *fold.Campaign {
	if f.ahead != nil {
		return f.ahead
	}
	return f.past.Campaign
}

// show publishes an edition, unless nothing has changed.
func (f *follower) show() (err error) {
	now, book := f.present(), f.past.replies
	b := basis{f.past, now.Position(), f.past.Position(), f.phase, f.trouble, f.sweeper.note(), sweepBasis{f.sweeper.result, book, len(book.heard)}}
	if f.last != nil && b == f.shown {
		return nil
	}
	next := new(edition)
	// Replies to new inputs are nothing to a sweep that has all of its own.
	if old := f.shown.sweep; f.last != nil && old.result == b.sweep.result && old.book == book && (old.heard == b.sweep.heard || f.last.sweepComplete) {
		next.sweep, next.sweepComplete = f.last.sweep, f.last.sweepComplete
	} else if next.sweep, next.sweepComplete, err = f.encodeSweep(); err != nil {
		return err
	}
	doc := describeCampaign(now, f.past, f.phase, f.source.Dir)
	doc.Served, doc.Trouble, doc.SweepNote, doc.SweepVersion = true, f.trouble, b.note, next.sweep.version
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	next.campaign = newResource(data)
	f.last, f.shown = next, b
	f.publish(next)
	return nil
}

// encodeSweep also reports whether the document has all of its replies.
func (f *follower) encodeSweep() (_ resource, complete bool, err error) {
	var doc *sweepDoc
	complete = true
	if f.sweeper.result != nil {
		doc = describeSweep(f.sweeper.result, f.present().Scheduler.Model().Corpus(), f.past.replies)
		for _, c := range doc.Atlas.Conversations {
			complete = complete && (c == nil || c.Missing == emptyText)
		}
	}
	data, err := json.Marshal(doc)
	return newResource(data), complete, err
}
