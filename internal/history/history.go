// Package history is a campaign's whole log behind one reader: JetStream, and
// the archive for the executions that have left it.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"statewalk/archiver"
	"statewalk/internal/bus"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// ErrElsewhere means that executions are in no archive that can be reached.
var ErrElsewhere = errors.New("some of the campaign's executions have left its log")

// A History is not safe for concurrent use.
type History struct {
	// Name is the campaign's. It is empty only for an archive as a whole.
	Name string
	// Dir is the campaign's folder, and Log its log. Without them there is only the archive.
	Dir string
	Log *bus.Log
	// ClickHouse is the archive. If it is nil, the one in Dir is.
	ClickHouse *archiver.Address
	Budget     disk.Size

	external, private *archiver.Archive
}

// Archive connects if need be. A private server is started, or joined if it runs.
func (h *History) Archive(ctx context.Context) (archive *archiver.Archive, err error) {
	if h.ClickHouse == nil {
		return h.privateArchive(ctx)
	}
	if h.external == nil {
		h.external, err = archiver.Connect(ctx, h.ClickHouse)
	}
	return h.external, err
}

func (h *History) privateArchive(ctx context.Context) (archive *archiver.Archive, err error) {
	if h.private == nil {
		h.private, err = archiver.OpenPrivate(ctx, folder.ArchiveDir(h.Dir), int64(cmp.Or(h.Budget, disk.DefaultBudget)))
	}
	return h.private, err
}

// Disconnect lets go of the archives. The History stays usable.
func (h *History) Disconnect() {
	for _, archive := range []*archiver.Archive{h.external, h.private} {
		if archive != nil {
			archive.Close()
		}
	}
	h.external, h.private = nil, nil
}

// End is the log's last position.
func (h *History) End(ctx context.Context) (schemas.Position, error) {
	if h.Log != nil {
		return h.Log.End(ctx)
	}
	archive, err := h.Archive(ctx)
	if err != nil {
		return 0, err
	}
	return archive.End(ctx, archiver.Stream{Campaign: h.Name})
}

// Sessions returns the Campaign events that are not damaged.
func (h *History) Sessions(ctx context.Context) (sessions []*schemas.Campaign, err error) {
	visit := func(stored schemas.Stored) error {
		record, err := stored.Record()
		if event, ok := record.Event.(*schemas.Campaign); ok {
			sessions = append(sessions, event)
		}
		return err
	}
	if h.Log != nil {
		_, err = h.Log.ReadStored(ctx, 0, []schemas.Kind{schemas.KindCampaign}, visit)
		return sessions, err
	}
	archive, err := h.Archive(ctx)
	if err != nil {
		return nil, err
	}
	positions, err := archive.Find(ctx, h.Name, schemas.KindCampaign)
	for i := 0; i < len(positions) && err == nil; i++ {
		err = h.Read(ctx, positions[i], positions[i], visit)
	}
	return sessions, err
}

// Read visits every event from one position through another, in order.
func (h *History) Read(ctx context.Context, from, through schemas.Position, visit func(schemas.Stored) error) error {
	if h.Log == nil {
		archive, err := h.Archive(ctx)
		if err != nil {
			return err
		}
		return archive.Read(ctx, archiver.Stream{Campaign: h.Name}, from, through, visit)
	}
	errPause := errors.New("the read goes on elsewhere")
	for from <= through {
		var evicted *schemas.Evicted
		next, err := h.Log.ReadStored(ctx, from, nil, func(stored schemas.Stored) (err error) {
			if stored.Position > through {
				return errPause
			}
			if errors.Is(stored.Err, schemas.ErrEvicted) {
				// The note precedes the removal, so it is there even if that happened a moment ago.
				if evicted, err = h.Log.Evicted(ctx); err != nil || evicted.Through >= stored.Position {
					return cmp.Or(err, errPause)
				}
			}
			return visit(stored)
		})
		if !errors.Is(err, errPause) {
			return err
		}
		if next > through {
			break
		}
		archive, err := h.holder(ctx, evicted)
		if err != nil {
			return err
		}
		if err := archive.Read(ctx, archiver.Stream{Campaign: evicted.Campaign}, next, min(through, evicted.Through), visit); err != nil {
			return err
		}
		from = evicted.Through + 1
	}
	return nil
}

// holder returns an archive that has the evicted events. Each has a whole prefix of the log, so one is enough.
func (h *History) holder(ctx context.Context, evicted *schemas.Evicted) (*archiver.Archive, error) {
	var candidates []func(context.Context) (*archiver.Archive, error)
	if h.ClickHouse != nil {
		candidates = append(candidates, h.Archive)
	}
	advice := fmt.Sprintf("they are in %s; name that with --clickhouse", evicted.Archive)
	if evicted.Archive == archiver.PrivateName {
		candidates, advice = append(candidates, h.privateArchive), "they belong in "+folder.ArchiveDir(h.Dir)
	}
	var cause error
	for _, connect := range candidates {
		archive, err := connect(ctx)
		holds := false
		if err == nil {
			holds, err = archive.Holds(ctx, evicted)
		}
		if holds {
			return archive, nil
		}
		if cause = err; err == nil {
			cause = fmt.Errorf("the archive in %s does not have them", archive)
		}
	}
	return nil, errors.Join(fmt.Errorf("%w: %s", ErrElsewhere, advice), cause)
}
