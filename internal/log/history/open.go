package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"statewalk/archiver"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
)

// ErrCampaignEnded means that the work should be done again, from the log as the campaign has left it.
var ErrCampaignEnded = errors.New("the campaign ended while it was being read; run the command again")

// ErrNotBegun is for a folder whose log has no session yet.
var ErrNotBegun = errors.New("has not begun to fuzz")

// A Place is where a command finds a campaign: in a folder, or by name on a cluster or in an archive.
type Place struct {
	Dir        string
	ClickHouse *archiver.Address
	Campaign   string
	// Log is that of the campaign on a cluster.
	Log *bus.Log
}

// Use opens the campaign for as long as work takes.
func Use(ctx context.Context, place Place, notify func(string), work func(*History) error) (err error) {
	h := &History{Name: place.Campaign, Dir: place.Dir, ClickHouse: place.ClickHouse}
	visit := &folder.Reader{Log: place.Log}
	if place.Dir != "" {
		visit, err = folder.Open(ctx, place.Dir, notify)
		if err != nil {
			return err
		}
	}
	h.visit = visit
	defer func() {
		h.Disconnect()
		err = errors.Join(err, visit.Close())
	}()
	err = h.identify(ctx, visit, notify)
	if err == nil {
		err = work(h)
	}
	if err != nil && visit.Left != nil && !errors.Is(err, archiver.ErrQuery) {
		// A campaign stops its archive a moment before it closes its log.
		select {
		case <-visit.Left:
			return ErrCampaignEnded
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return err
}

func (h *History) identify(ctx context.Context, visit *folder.Reader, notify func(string)) error {
	h.Log, h.Attached = visit.Log, visit.Left != nil
	if h.Log != nil {
		sessions, err := h.Sessions(ctx)
		if err != nil {
			return err
		}
		if len(sessions) > 0 {
			last := sessions[len(sessions)-1]
			h.Name, h.FirstName, h.Budget = last.Name, sessions[0].Name, disk.Size(last.Settings.DiskBudget)
			return nil
		}
		if end, err := h.Log.End(ctx); err != nil {
			return err
		} else if end == 0 && h.Dir != "" {
			h.Log = nil
		}
	}
	h.Name = cmp.Or(h.Name, visit.Name)
	if h.Dir != "" {
		if h.Name == "" {
			return fmt.Errorf("the campaign in %s %w", h.Dir, ErrNotBegun)
		}
		if h.Log == nil {
			notify("the folder has no log, so only the archive is read")
		}
	}
	if h.Log != nil || h.Name == "" {
		return nil
	}
	names, err := h.Campaigns(ctx)
	if err == nil && !slices.Contains(names, h.Name) {
		err = fmt.Errorf("the archive has no campaign named %s; it has: %s", h.Name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return err
}

// Campaigns lists the names in the archive.
func (h *History) Campaigns(ctx context.Context) ([]string, error) {
	archive, err := h.Archive(ctx)
	if err != nil {
		return nil, err
	}
	if err := migrateIfAllowed(ctx, archive); err != nil {
		return nil, err
	}
	return archive.Campaigns(ctx)
}

// migrateIfAllowed is for reading the raw tables, which needs no others.
func migrateIfAllowed(ctx context.Context, archive *archiver.Archive) error {
	if err := archive.Migrate(ctx); !errors.Is(err, archiver.ErrReadOnly) {
		return err
	}
	return nil
}
