package history

import (
	"context"
	"errors"
	"fmt"

	"statewalk/archiver"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

// CatchUp stores in the archive what it lacks of the log, and returns the position up to which it has all.
func (h *History) CatchUp(ctx context.Context, stored func(archiver.Receipt)) (schemas.Position, error) {
	archive, err := h.Archive(ctx)
	if err == nil {
		err = archive.Migrate(ctx)
	}
	if err != nil || h.Log == nil {
		return 0, err
	}
	source := func(ctx context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
		end, err := h.Log.End(ctx)
		if err == nil && end > from && h.Dir != "" && (h.ClickHouse != nil || !h.temporary) {
			// After a power cut, the archive must not have events that the log lacks.
			err = bus.Sync(folder.LogDir(h.Dir))
		}
		if err != nil {
			return err
		}
		return h.Read(ctx, from, end, h.whileRoom(from, visit))
	}
	return archive.Copy(ctx, archiver.Stream{Campaign: h.ArchivedAs()}, source, stored)
}

// Secure checks that the archive really has the events that are about to be evicted, and stores them again if not.
func (h *History) Secure(ctx context.Context, through schemas.Position) error {
	archive, err := h.Archive(ctx)
	if err != nil {
		return err
	}
	evicted, err := h.Log.Evicted(ctx)
	if err != nil {
		return err
	}
	return archive.Secure(ctx, archiver.Stream{Campaign: h.ArchivedAs()}, evicted.Through+1, through,
		func(ctx context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
			return h.Read(ctx, from, through, visit)
		})
}

// CatchUpReplays is CatchUp for the results of replays. It tells of one that it cannot read, and goes on.
func (h *History) CatchUpReplays(ctx context.Context, replays folder.Replays, notify func(string)) error {
	archive, err := h.Archive(ctx)
	if err != nil {
		return err
	}
	for _, name := range replays.Names() {
		replay, unreadable := replays.Load(name)
		if unreadable == nil {
			var refused error
			source := func(_ context.Context, from schemas.Position, visit func(schemas.Stored) error) error {
				visit = h.whileRoom(from, visit)
				err := replays.Read(name, replay.ID, from, func(event schemas.Stored) error {
					refused = visit(event)
					return refused
				})
				if refused == nil {
					unreadable = err
				}
				return err
			}
			_, err := archive.Copy(ctx, archiver.Stream{Campaign: h.ArchivedAs(), Replay: replay.ID}, source, func(archiver.Receipt) {})
			if err != nil && unreadable == nil {
				return err
			}
		}
		if unreadable != nil {
			notify("warning: " + unreadable.Error())
		}
	}
	return nil
}

var errNoRoom = errors.New("cannot add to the archive")

func (h *History) lackOfRoom(free disk.Size) error {
	remedy := "free some"
	if h.temporary {
		remedy = "set TMPDIR to a folder with more room, or name a server with --clickhouse"
	}
	return fmt.Errorf("%w: the disk of %s has only %v left; %s", errNoRoom, h.privateDir, free, remedy)
}

// whileRoom keeps a private archive from filling the disk with the events after a position.
func (h *History) whileRoom(archived schemas.Position, visit func(schemas.Stored) error) func(schemas.Stored) error {
	const checkEvery = 1 << 20
	unchecked := checkEvery
	return func(event schemas.Stored) error {
		unchecked += len(event.Body)
		if unchecked >= checkEvery && h.ClickHouse == nil && event.Position > archived {
			unchecked = 0
			if free, err := disk.Free(h.privateDir); err != nil {
				return err
			} else if disk.Size(free) < disk.Reserve {
				return h.lackOfRoom(disk.Size(free))
			}
		}
		return visit(event)
	}
}
