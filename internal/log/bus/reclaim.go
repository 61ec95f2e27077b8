package bus

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"statewalk/internal/wait"
)

// The store drops each 8 MB block that it has read or filled through a cleanup and a sync.Pool, so the block counts as
// live for two more collections. In a burst, such as a resume, that raises the collector's goal with every cycle, to
// hundreds of MB. The server has no setting for it.
const (
	// reclaimCycles is those three, and one for a cleanup that runs late.
	reclaimCycles = 4
	// reclaimSlack is how far the heap may pass the collector's usual goal.
	reclaimSlack = 24 << 20
	// reclaimInterval is the time in which a fast reader loads a block or two.
	reclaimInterval = 25 * time.Millisecond
)

// reclaim frees dropped blocks until ctx ends. At a steady pace it has nothing
// to do. It holds pause meanwhile, since blocks loaded then would pass for live.
func reclaim(ctx context.Context, pause sync.Locker) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	heap := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	live := heap()
	for wait.Sleep(ctx, reclaimInterval) == nil {
		size := heap()
		live = min(live, size)
		if size > 2*live+reclaimSlack {
			pause.Lock()
			for range reclaimCycles {
				runtime.GC()
			}
			live = heap()
			pause.Unlock()
		}
	}
}
