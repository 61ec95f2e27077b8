package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"statewalk/examples/demo"
	"statewalk/internal/log/bus"
)

// A service is one of statewalk's.
type service struct {
	*process
	role bus.Role
	// listen is the address of its metrics.
	listen string
}

func (c *cluster) startServices(ctx context.Context) error {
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
			p, err := c.run(h, string(each.role), c.client(ctx, string(each.role), append([]string{"--log-level", "debug", "--listen", listen}, each.args...)...))
			if err != nil {
				return err
			}
			c.services = append(c.services, &service{process: p, role: each.role, listen: listen})
		}
	}
	return nil
}

func (c *cluster) inRole(role bus.Role) (services []*service) {
	for _, s := range c.services {
		if s.role == role {
			services = append(services, s)
		}
	}
	return services
}

// metric takes the name of one that has a single value, without statewalk's prefix.
func (s *service) metric(ctx context.Context, name string) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.listen+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	// Unlike the default one, this transport heeds no proxy variable.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.name, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.name, err)
	}
	for line := range strings.Lines(string(body)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, "statewalk_"+name+"{") {
			return strconv.ParseFloat(fields[len(fields)-1], 64)
		}
	}
	return 0, fmt.Errorf("%s has no metric %s", s.name, name)
}

// expect fails unless all services in a role give a metric that value.
func (c *cluster) expect(ctx context.Context, role bus.Role, name string, want float64) error {
	for _, s := range c.inRole(role) {
		if got, err := s.metric(ctx, name); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s has %s %.0f, and not %.0f", s.name, name, got, want)
		}
	}
	return nil
}

// awaitWork returns once each executor has finished a job, each analyzer has
// published a sequence, and each scheduler has followed the log.
func (c *cluster) awaitWork(ctx context.Context) error {
	counters := map[bus.Role]string{bus.RoleExecutor: "executions_total", bus.RoleAnalyzer: "sequences_total", bus.RoleScheduler: "records_total"}
	before, working := map[*service]float64{}, map[*service]bool{}
	return c.await(ctx, "every service to work", func(ctx context.Context) (idle error) {
		for _, s := range c.services {
			if counters[s.role] == "" || working[s] {
				continue
			}
			count, err := s.metric(ctx, counters[s.role])
			if err != nil {
				return err
			}
			if _, known := before[s]; !known {
				before[s] = count
			}
			working[s] = count > before[s]
			if !working[s] {
				idle = fmt.Errorf("%s stays at %s %.0f", s.name, counters[s.role], count)
			}
		}
		return idle
	})
}

// activeScheduler is the host of the one that has the lease.
func (c *cluster) activeScheduler(ctx context.Context) (h host, err error) {
	err = c.await(ctx, "one scheduler to be active", func(ctx context.Context) error {
		count := 0
		for _, s := range c.inRole(bus.RoleScheduler) {
			if active, err := s.metric(ctx, "scheduler_active"); err != nil {
				return err
			} else if active == 1 {
				h, count = s.host, count+1
			}
		}
		if count != 1 {
			return fmt.Errorf("%d are", count)
		}
		return nil
	})
	return h, err
}
