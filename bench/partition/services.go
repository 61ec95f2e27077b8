package main

import (
	"context"
	"fmt"

	"statewalk/bench/internal/rig"
	"statewalk/examples/demo"
	"statewalk/internal/log/bus"
)

type service struct {
	rig.Service
	role bus.Role
	host host
}

func (c *cluster) startServices(ctx context.Context) {
	everywhere := []host{hostA, hostB, hostC}
	for i, each := range []struct {
		role  bus.Role
		hosts []host
		args  []string
	}{
		{bus.RoleExecutor, everywhere, []string{"--", demo.Server}},
		{bus.RoleAnalyzer, everywhere, nil},
		{bus.RoleScheduler, []host{hostA, hostB}, nil},
		{bus.RoleArchiver, []host{archiverHost}, []string{"--clickhouse", c.clickHouse}},
	} {
		for _, h := range each.hosts {
			listen := fmt.Sprint(h.address(), ":", 9000+i)
			p := c.run(h, string(each.role), c.client(ctx, string(each.role), append([]string{"--log-level", "debug", "--listen", listen}, each.args...)...))
			c.services = append(c.services, &service{rig.Service{Process: p, Address: listen}, each.role, h})
		}
	}
}

func (c *cluster) inRole(role bus.Role) (services []*service) {
	for _, s := range c.services {
		if s.role == role {
			services = append(services, s)
		}
	}
	return services
}

// expect fails unless all services in a role give a metric that value.
func (c *cluster) expect(ctx context.Context, role bus.Role, name string, want float64) error {
	for _, s := range c.inRole(role) {
		if got, err := s.Metric(ctx, name); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s has %s %.0f, and not %.0f", s.Name, name, got, want)
		}
	}
	return nil
}

// awaitWork returns once each executor has finished a job, each analyzer has
// published a sequence, and each scheduler has followed the log.
func (c *cluster) awaitWork(ctx context.Context) error {
	counters := map[bus.Role]string{bus.RoleExecutor: "executions_total", bus.RoleAnalyzer: "sequences_total", bus.RoleScheduler: "records_total"}
	before, working := map[*service]float64{}, map[*service]bool{}
	return c.Await(ctx, "every service to work", func(ctx context.Context) (idle error) {
		for _, s := range c.services {
			if counters[s.role] == "" || working[s] {
				continue
			}
			count, err := s.Metric(ctx, counters[s.role])
			if err != nil {
				return err
			}
			if _, known := before[s]; !known {
				before[s] = count
			}
			working[s] = count > before[s]
			if !working[s] {
				idle = fmt.Errorf("%s stays at %s %.0f", s.Name, counters[s.role], count)
			}
		}
		return idle
	})
}

// activeScheduler is the host of the one that has the lease.
func (c *cluster) activeScheduler(ctx context.Context) (h host) {
	rig.Check(c.Await(ctx, "one scheduler to be active", func(ctx context.Context) error {
		count := 0
		for _, s := range c.inRole(bus.RoleScheduler) {
			if active, err := s.Metric(ctx, "scheduler_active"); err != nil {
				return err
			} else if active == 1 {
				h = s.host
				count++
			}
		}
		if count != 1 {
			return fmt.Errorf("%d are", count)
		}
		return nil
	}))
	return h
}
