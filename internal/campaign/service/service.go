// Package service runs one stage as a process of its own, on a NATS cluster. Start with run in service.go, which waits
// for the cluster and the campaign, serves the metrics (http.go), and drains the stage when it is told to stop.
// stages.go and scheduler.go give it the four stages.
package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"statewalk/internal/campaign/stage"
	"statewalk/internal/log/bus"
	"statewalk/internal/wait"
)

const (
	// retryInterval is between looks for a cluster or a campaign that is not there yet.
	retryInterval = 500 * time.Millisecond
	// watchInterval is between checks that the campaign is still the same one.
	watchInterval = 10 * time.Second
)

// Options are those of every service.
type Options struct {
	NATS     bus.Address
	Campaign string
	// Listen is the address of the HTTP endpoints, or empty for none.
	Listen string
	// Drain is how long the service may take to finish once it is told to stop.
	Drain  time.Duration
	Logger *slog.Logger
	// Tool is statewalk's version.
	Tool string
}

// A service is what run provides to its stage.
type service struct {
	*stage.Env
	name string
	// unready says why the service cannot work at the moment.
	unready atomic.Pointer[func() error]
}

func (s *service) setUnready(why func() error) { s.unready.Store(&why) }

// ErrLogged is the error of a service that has failed, and has written the cause to its Logger.
var ErrLogged = errors.New("the service has failed")

// run waits for the cluster and the campaign, and runs work until ctx ends, which is success.
func run(ctx context.Context, role bus.Role, o Options, work func(ctx, lasting context.Context, s *service) error) (err error) {
	host, _ := os.Hostname()
	s := &service{name: fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))}
	logger, registry := o.Logger.With("service", role, "campaign", o.Campaign, "instance", s.name), prometheus.NewRegistry()
	defer func() {
		if err != nil {
			logger.Error(err.Error())
			err = ErrLogged
		}
	}()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Env = &stage.Env{
		Logger: logger, Notify: func(message string) { notify(logger, message) },
		Metrics: prometheus.WrapRegistererWith(prometheus.Labels{"campaign": o.Campaign, "stage": string(role)}, registry),
	}
	s.setUnready(func() error { return errors.New("it is starting") })
	stopListening, err := listen(o.Listen, registry, logger, func() error {
		if ctx.Err() != nil {
			return errors.New("it is stopping")
		}
		return (*s.unready.Load())()
	})
	if err != nil {
		return err
	}
	defer stopListening()
	logger.Info("started", "version", o.Tool, "nats", o.NATS.String())
	if err := s.serve(ctx, role, o, work); ctx.Err() == nil || err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	logger.Info("stopped")
	return nil
}

func notify(logger *slog.Logger, message string) {
	if warning, ok := strings.CutPrefix(message, "warning: "); ok {
		logger.Warn(warning)
	} else {
		logger.Info(message)
	}
}

func (s *service) serve(ctx context.Context, role bus.Role, o Options, work func(ctx, lasting context.Context, s *service) error) error {
	cluster, err := await(ctx, s, bus.ErrUnreachable, func() (*bus.Cluster, error) {
		return bus.Connect(o.NATS, bus.Client{Name: fmt.Sprint("statewalk ", role, " ", s.name), Lasting: true, Notify: s.Notify})
	})
	if err != nil {
		return err
	}
	defer cluster.Close()
	watchTraffic(s.Metrics, cluster)
	s.setUnready(cluster.Trouble)
	s.Log, err = await(ctx, s, bus.ErrNoCampaign, func() (*bus.Log, error) { return cluster.Open(ctx, o.Campaign) })
	if err != nil {
		return err
	}
	s.setUnready(cluster.Trouble) // await may have replaced it.

	group, running := errgroup.WithContext(ctx)
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	group.Go(func() error { return s.watch(running, cluster) })
	group.Go(func() error {
		defer context.AfterFunc(running, func() {
			s.Logger.Info("draining", "reason", context.Cause(running))
			select {
			case <-lasting.Done():
			case <-time.After(o.Drain):
				s.Logger.Warn("the drain has taken too long; others will take over what is left", "seconds", o.Drain.Seconds())
				giveUp()
			}
		})()
		return cmp.Or(work(running, lasting, s), context.Canceled)
	})
	return group.Wait()
}

// await repeats get while it fails with the transient error, and logs that once.
func await[T any](ctx context.Context, s *service, transient error, get func() (T, error)) (value T, err error) {
	var logged sync.Once
	err = wait.Until(ctx, retryInterval, func() (bool, error) {
		var err error
		value, err = get()
		if !errors.Is(err, transient) {
			return true, err
		}
		s.setUnready(func() error { return err })
		logged.Do(func() { s.Logger.Info("waiting", "reason", err) })
		return false, nil
	})
	return value, err
}

// watch ends the service if the connection has ended for good, or the campaign was deleted and submitted anew.
func (s *service) watch(ctx context.Context, cluster *bus.Cluster) error {
	for ctx.Err() == nil {
		if err := s.Log.CheckSame(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-cluster.Left:
			return cluster.Err()
		case <-time.After(watchInterval):
		}
	}
	return nil
}
