package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/status"
	"statewalk/test/natstest"
)

// useNATS starts servers that the user's commands then find in their environment, with the campaign "main".
func (r *rig) useNATS(servers int, config string) natstest.Cluster {
	r.Helper()
	cluster, err := natstest.Start(r.ctx, r.TempDir(), servers, config)
	r.check(err)
	r.Cleanup(cluster.Kill)
	r.env = append(r.env, "STATEWALK_NATS="+cluster.URL(), "STATEWALK_CAMPAIGN=main")
	return cluster
}

func (r *rig) openLog(cluster natstest.Cluster) *bus.Log {
	r.Helper()
	conn, err := bus.Connect(bus.Address{URLs: cluster.URL()}, bus.Client{Lasting: true, Notify: func(string) {}})
	r.check(err)
	r.Cleanup(func() { conn.Close() })
	log, err := conn.Open(r.ctx, "main")
	r.check(err)
	return log
}

// A daemon is a service that has begun to listen.
type daemon struct {
	*process
	args, address string
}

func (r *rig) serve(args string) *daemon {
	r.Helper()
	d := &daemon{process: r.statewalk(args), args: args}
	r.Cleanup(func() {
		_ = d.cmd.Process.Kill() // It may have ended.
		<-d.ended
		if r.Failed() {
			log := regexp.MustCompile(`(?m)^.*"DEBUG".*\n`).ReplaceAllString(d.stderr.String(), "")
			r.Logf("%s:\n%s", args, log[max(len(log)-4000, 0):])
		}
	})
	d.address = d.awaitLog(`"address":"(127\.0\.0\.1:\d+)"`)[1]
	return d
}

func (d *daemon) await(what string, done func() bool) {
	d.rig.Helper()
	d.rig.await(what, func() bool {
		select {
		case <-d.ended:
			d.rig.Fatalf("%s has ended before %s: %v", d.args, what, d.cmd.ProcessState)
		default:
		}
		return done()
	})
}

func (d *daemon) awaitLog(pattern string) (match []string) {
	d.rig.Helper()
	d.await(pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(d.stderr.String())
		return match != nil
	})
	return match
}

func (d *daemon) get(path string) (code int, body string) {
	d.rig.Helper()
	response, err := http.Get("http://" + d.address + path)
	d.rig.check(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	d.rig.check(err)
	return response.StatusCode, string(data)
}

// metric is -1 for one that the service does not have yet.
func (d *daemon) metric(name string) float64 {
	d.rig.Helper()
	_, page := d.get("/metrics")
	match := regexp.MustCompile(`(?m)^statewalk_` + name + `\{.*\} (\S+)$`).FindStringSubmatch(page)
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(match[1], 64)
	d.rig.check(err)
	return value
}

func (d *daemon) awaitMetric(name string, enough func(float64) bool) {
	d.rig.Helper()
	d.await(name, func() bool { return enough(d.metric(name)) })
}

func is(want float64) func(float64) bool { return func(got float64) bool { return got == want } }

func (d *daemon) signal(signal syscall.Signal) {
	d.rig.Helper()
	d.rig.check(d.cmd.Process.Signal(signal))
}

func (d *daemon) kill() {
	d.rig.Helper()
	d.signal(syscall.SIGKILL)
	d.wait(-1)
}

// drain checks that each ends in good order, and has logged nothing but JSON.
func drain(daemons ...*daemon) {
	for _, d := range daemons {
		d.signal(syscall.SIGTERM)
	}
	for _, d := range daemons {
		stdout, log := d.wait(0)
		d.rig.contains(log, `"msg":"stopped"`)
		for line := range strings.Lines(stdout + log) {
			if !json.Valid([]byte(line)) || strings.Contains(line, `"level":"ERROR"`) {
				d.rig.Errorf("%s has logged %s", d.args, line)
			}
		}
	}
}

// awaitStatus polls a campaign on the cluster, with the build that costs least.
func (r *rig) awaitStatus(campaign string, enough func(status.Status) bool) (now status.Status) {
	r.Helper()
	r.await("the figures of "+campaign, func() bool {
		now = r.statusBy(built("unchecked/statewalk"), "--campaign", campaign)
		return enough(now)
	})
	return now
}

func atOnce(status.Status) bool { return true }

func (r *rig) findings(args string) (listing folder.Listing) {
	r.Helper()
	stdout, _ := r.statewalk("findings --json " + args).wait(0)
	r.check(json.Unmarshal([]byte(stdout), &listing))
	return listing
}
