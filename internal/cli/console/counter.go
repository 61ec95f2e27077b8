package console

import (
	"fmt"
	"time"
)

// Counter is Meter for work that comes in a few slow steps, and begins with none done.
func (c *Console) Counter(work string) func(done, total int) {
	var start time.Time
	return func(done, total int) {
		if done == 0 {
			start = time.Now()
		} else if time.Since(start) >= time.Second {
			c.show(fmt.Sprintf("%s: %d of %d", work, done, total))
		}
	}
}
