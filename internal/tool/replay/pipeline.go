package replay

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"statewalk/analyzer"
	"statewalk/schemas"
)

// A worker takes this much at a time. Executions that follow each other are alike, and so are cheap to hash.
const (
	batchEvents = 256
	batchBytes  = 1 << 20
	// maxWorkers is more than the one reader can feed.
	maxWorkers = 8
)

// An item is a decoded record. For an execution, the event is emptied and observation has what was hashed of it.
type item struct {
	schemas.Record
	observation *analyzer.Observation
}

type batch struct {
	stored []schemas.Stored
	bytes  int
	items  []item
	ready  chan struct{}
}

// stream decodes and hashes the log on all cores, and visits the results in order. It holds only a few batches.
func (s Source) stream(ctx context.Context, end schemas.Position, visit func(item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	todo, inOrder := make(chan *batch, workers), make(chan *batch, 2*workers)
	group.Go(func() error {
		defer close(todo)
		defer close(inOrder)
		return readBatches(ctx, s.Log, end, inOrder, todo)
	})
	for range workers {
		group.Go(func() error {
			observer := analyzer.NewObserver()
			observer.Method = s.Method
			for b := range todo {
				if err := b.prepare(observer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		for b := range inOrder {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-b.ready:
			}
			for _, it := range b.items {
				if err := visit(it); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func readBatches(ctx context.Context, log Log, end schemas.Position, queues ...chan<- *batch) error {
	b := new(batch)
	send := func() error {
		b.ready = make(chan struct{})
		for _, queue := range queues {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case queue <- b:
			}
		}
		b = new(batch)
		return nil
	}
	err := log.Read(ctx, 1, end, func(stored schemas.Stored) error {
		b.stored = append(b.stored, stored)
		b.bytes += len(stored.Body)
		if len(b.stored) < batchEvents && b.bytes < batchBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

func (b *batch) prepare(observer *analyzer.Observer) error {
	b.items = make([]item, len(b.stored))
	for i, stored := range b.stored {
		record, err := stored.Record()
		if err != nil {
			return err
		}
		b.items[i].Record = record
		if execution, ok := record.Event.(*schemas.Execution); ok {
			b.items[i].observation = observer.Observe(execution, record.Position)
			*execution = schemas.Execution{}
		}
	}
	b.stored = nil
	close(b.ready)
	return nil
}
