package wait

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestUntilEndsWithTheConditionItsErrorOrTheContext(t *testing.T) {
	for _, c := range []struct {
		trueAt, errorAt int
		want            error
		took            time.Duration
	}{
		{trueAt: 1},
		{trueAt: 3, took: 2 * time.Minute},
		{errorAt: 2, want: io.EOF, took: time.Minute},
		{want: context.DeadlineExceeded, took: 150 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
			defer cancel()
			start, calls := time.Now(), 0
			err := Until(ctx, time.Minute, func() (bool, error) {
				calls++
				if calls == c.errorAt {
					return false, io.EOF
				}
				return calls == c.trueAt, nil
			})
			if !errors.Is(err, c.want) || time.Since(start) != c.took {
				t.Errorf("%+v: got %v after %v", c, err, time.Since(start))
			}
		})
	}
}

func TestWithinGivesUpAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		late := func() bool { return time.Since(start) >= time.Hour }
		if Within(t.Context(), 90*time.Second, time.Minute, late) || !Within(t.Context(), 2*time.Hour, time.Minute, late) {
			t.Errorf("a condition that takes an hour was judged wrongly after %v", time.Since(start))
		}
	})
}
