// Package history is a campaign's whole log behind one reader: JetStream, and
// the archive for the executions that have left it.
package history

import (
	"cmp"
	"context"
	"errors"

	"statewalk/archiver"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/schemas"
)

// A History is not safe for concurrent use.
type History struct {
	// Name is the campaign's. It is empty only for an archive as a whole.
	Name string
	// FirstName is the one that it began with.
	FirstName string
	// Dir is the campaign's folder, and Log its log. On a cluster there is no Dir, and without either only the archive.
	Dir string
	Log *bus.Log
	// Attached says that Log is read through the campaign that is running in Dir.
	Attached bool
	// ClickHouse is the archive. If it is nil, the one in Dir is.
	ClickHouse *archiver.Address
	Budget     disk.Size

	external, private *archiver.Archive
	// visit is nil for the campaign itself, which keeps its archive in Dir.
	visit *folder.Reader
	// privateDir is where the private server has its files. If it is temporary, they last for one command.
	privateDir string
	temporary  bool
}

// Archive connects if need be. A private server is started, or joined if it runs.
func (h *History) Archive(ctx context.Context) (archive *archiver.Archive, err error) {
	if h.ClickHouse == nil {
		return h.privateArchive(ctx)
	}
	if h.external == nil {
		connect := archiver.Connect
		if h.Log == nil {
			connect = archiver.ConnectExisting
		}
		h.external, err = connect(ctx, h.ClickHouse)
	}
	return h.external, err
}

// ArchivedAs is the campaign's name in its archive. A private one keeps the
// first, since it would otherwise hold everything twice.
func (h *History) ArchivedAs() string {
	if h.ClickHouse == nil {
		return cmp.Or(h.FirstName, h.Name)
	}
	return h.Name
}

func (h *History) privateArchive(ctx context.Context) (archive *archiver.Archive, err error) {
	if h.private != nil {
		return h.private, nil
	}
	h.privateDir = folder.ArchiveDir(h.Dir)
	if h.visit != nil {
		h.privateDir, h.temporary, err = h.visit.ArchiveDir(ctx, archiver.IsSealed)
		if err != nil {
			return nil, err
		}
	}
	size := cmp.Or(h.Budget, disk.DefaultBudget)
	if h.temporary {
		size = 0 // Merging large parts would copy them.
	}
	h.private, err = archiver.OpenPrivate(ctx, h.privateDir, int64(size))
	return h.private, err
}

// Fork returns a History for another goroutine, which must Disconnect it before this one is.
func (h *History) Fork() *History {
	fork := *h
	fork.external, fork.private = nil, nil
	return &fork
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

// Replays is where the campaign's replays are stored.
func (h *History) Replays() folder.Replays {
	if h.Dir == "" {
		return folder.ReplaysNamed(h.Name)
	}
	return folder.ReplaysOf(h.Dir)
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
	err = h.Events(ctx, schemas.KindCampaign, func(event schemas.Event) { sessions = append(sessions, event.(*schemas.Campaign)) })
	return sessions, err
}

// Events visits, in order, those of a kind that is never evicted and that are not damaged.
func (h *History) Events(ctx context.Context, kind schemas.Kind, see func(schemas.Event)) (err error) {
	visit := func(stored schemas.Stored) error {
		record, err := stored.Record()
		if err == nil && record.Event.Kind() == kind {
			see(record.Event)
		}
		return err
	}
	if h.Log != nil {
		_, err = h.Log.ReadStored(ctx, 0, []schemas.Kind{kind}, visit)
		return err
	}
	archive, err := h.Archive(ctx)
	if err != nil {
		return err
	}
	positions, err := archive.Find(ctx, h.Name, kind)
	for i := 0; i < len(positions) && err == nil; i++ {
		err = h.Read(ctx, positions[i], positions[i], visit)
	}
	return err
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
	errDone := errors.New("the read has reached its end")
	var evicted evictedReader
	_, err := h.Log.ReadStored(ctx, from, nil, func(stored schemas.Stored) (err error) {
		if stored.Position > through {
			return errDone
		}
		if errors.Is(stored.Err, schemas.ErrEvicted) {
			stored, err = evicted.get(ctx, h, stored)
			if err != nil {
				return err
			}
		}
		return visit(stored)
	})
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}
