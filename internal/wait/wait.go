// Package wait pauses and polls in a way that a context can end.
package wait

import (
	"context"
	"time"
)

// Sleep pauses for d. If ctx ends first, it returns the context's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Until calls done at once, and again after each interval, until that reports true or an error.
// If ctx ends first, it returns the context's error.
func Until(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, interval); err != nil {
			return err
		}
	}
}

// Within is Until with a time limit. It reports whether done became true before the limit and the end of ctx.
func Within(ctx context.Context, limit, interval time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return Until(ctx, interval, func() (bool, error) { return done(), nil }) == nil
}
