package campaign

import (
	"context"

	"statewalk/internal/log/history"
)

// A Location is where a command finds a campaign.
type Location = history.Place

// Read opens the campaign for as long as work takes.
func Read(ctx context.Context, at Location, notify func(string), work func(*history.History) error) error {
	return history.Use(ctx, at, notify, work)
}
