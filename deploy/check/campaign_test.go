package check

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// connect gives the workloads addresses, and each other's names.
func connect(t *testing.T, workloads []workload) {
	hosts := "127.0.0.1 localhost\n"
	for i := range workloads {
		w := &workloads[i]
		if w.address == "" {
			w.address = fmt.Sprint("127.0.1.", i+1)
		}
		for _, host := range w.hosts {
			hosts += w.address + " " + host + "\n"
		}
	}
	for _, w := range workloads {
		w.mounts["/etc/hosts"] = mount{source: write(t, "hosts", hosts)}
	}
}

func named(t *testing.T, workloads []workload, prefix string) (found []workload) {
	t.Helper()
	for _, w := range workloads {
		if strings.HasPrefix(w.name, prefix) {
			found = append(found, w)
		}
	}
	if len(found) == 0 {
		t.Fatalf("there is no %s", prefix)
	}
	return found
}

// ask runs another command in the workload's place, with the given environment.
func (w workload) ask(t *testing.T, env map[string]string, command ...string) (string, error) {
	t.Helper()
	w.name, w.env, w.command = strings.Join(command, " "), env, command
	p := w.start(t)
	err := p.wait(t, patience)
	return strings.TrimSpace(p.output()), err
}

const countExecutions = "SELECT count() FROM executions"

func positive(out string, err error) error {
	if n, _ := strconv.Atoi(strings.TrimSpace(out)); err != nil || n == 0 {
		return fmt.Errorf("no executions: %q, %s", out, fmt.Sprint(err))
	}
	return nil
}

// runCampaign wants the workloads to fuzz and archive, to ask for passwords, and to end in time.
func runCampaign(t *testing.T, workloads []workload) {
	connect(t, workloads)
	running := map[string]*process{}
	start := func(prefixes ...string) (started []workload) {
		for _, prefix := range prefixes {
			for _, w := range named(t, workloads, prefix) {
				running[w.name], started = w.start(t), append(started, w)
			}
		}
		return started
	}
	healthy := func(workloads []workload) {
		for _, w := range workloads {
			for _, probe := range w.probes {
				running[w.name].await(t, func() error {
					if address, ok := strings.CutPrefix(w.local(probe), "tcp://"); ok {
						return dial(address)
					}
					return get(w.local(probe), "")
				})
			}
			if w.healthCheck != nil {
				running[w.name].await(t, func() error { _, err := w.ask(t, nil, w.healthCheck...); return err })
			}
		}
	}
	stores, stages := start("nats", "clickhouse"), start("scheduler", "analyzer", "archiver", "executor")
	healthy(stores)
	submit := named(t, workloads, "submit")[0]
	eventually(t, "submit", func() error {
		err := submit.start(t).wait(t, patience)
		if !submit.retried {
			check(t, err)
		}
		return err
	})
	healthy(stages)
	for _, w := range named(t, workloads, "executor") {
		running[w.name].await(t, func() error {
			if !strings.Contains(running[w.name].output(), "joined the session") {
				return errors.New("it has not joined the session")
			}
			return nil
		})
	}

	archiver := named(t, workloads, "archiver")[0]
	archive := archiver.env["STATEWALK_CLICKHOUSE"]
	// Given NATS, sql would fill the archive itself.
	query := func(address string) (string, error) {
		return archiver.ask(t, map[string]string{"STATEWALK_CLICKHOUSE": address}, "statewalk", "sql", "--format=tsv", "--no-header", countExecutions)
	}
	running[archiver.name].await(t, func() error { return positive(query(archive)) })
	for _, user := range []string{"statewalk", "default"} {
		address := must(url.Parse(archive))
		address.User = url.User(user)
		if out, err := query(address.String()); err == nil {
			t.Errorf("ClickHouse lets %s in without a password: %s", user, out)
		}
	}
	for _, w := range named(t, workloads, "nats") {
		if out, _ := try(nil, "statewalk", "status", "--nats", "statewalk:@"+w.address, "--campaign", "demo"); !strings.Contains(out, "Authorization Violation") {
			t.Errorf("%s wants no password: %s", w.name, out)
		}
	}

	for _, w := range stages {
		if !running[w.name].running() {
			t.Errorf("%s has ended by itself", w.name)
		}
		running[w.name].signal(syscall.SIGTERM)
	}
	for _, w := range stages {
		running[w.name].succeeds(t, w.grace)
	}
}
