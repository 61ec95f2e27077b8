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
	parcelEvents = 256
	parcelBytes  = 1 << 20
	// maxWorkers is more than the one reader can feed.
	maxWorkers = 8
)

// An item is a record that is ready to be folded. An execution's has lost its trace, and gained an observation.
type item struct {
	schemas.Record
	observation *analyzer.Observation
}

type parcel struct {
	stored []schemas.Stored
	bytes  int
	items  []item
	ready  chan struct{}
}

// stream decodes and hashes the log on all cores, and visits the results in order. It holds only a few parcels.
func stream(ctx context.Context, log Log, method string, end schemas.Position, visit func(item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	todo, inOrder := make(chan *parcel, workers), make(chan *parcel, 2*workers)
	group.Go(func() error {
		defer close(todo)
		defer close(inOrder)
		return readParcels(ctx, log, end, inOrder, todo)
	})
	for range workers {
		group.Go(func() error {
			observer := analyzer.NewObserver()
			observer.Method = method
			for p := range todo {
				if err := p.prepare(observer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		for p := range inOrder {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-p.ready:
			}
			for _, it := range p.items {
				if err := visit(it); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func readParcels(ctx context.Context, log Log, end schemas.Position, queues ...chan<- *parcel) error {
	p := new(parcel)
	send := func() error {
		p.ready = make(chan struct{})
		for _, queue := range queues {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case queue <- p:
			}
		}
		p = new(parcel)
		return nil
	}
	err := log.Read(ctx, 1, end, func(stored schemas.Stored) error {
		p.stored, p.bytes = append(p.stored, stored), p.bytes+len(stored.Body)
		if len(p.stored) < parcelEvents && p.bytes < parcelBytes {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

func (p *parcel) prepare(observer *analyzer.Observer) error {
	p.items = make([]item, len(p.stored))
	for i, stored := range p.stored {
		record, err := stored.Record()
		if err != nil {
			return err
		}
		p.items[i].Record = record
		if execution, ok := record.Event.(*schemas.Execution); ok {
			p.items[i].observation = observer.Observe(execution, record.Position)
			*execution = schemas.Execution{}
		}
	}
	p.stored = nil
	close(p.ready)
	return nil
}
