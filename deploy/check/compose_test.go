package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

type composeService struct {
	Build                      *struct{ Target string }
	Image, User                string
	Entrypoint, Command, Tmpfs []string
	Environment                map[string]string
	ContainerName              string   `json:"container_name"`
	SecurityOpt                []string `json:"security_opt"`
	CapAdd                     []string `json:"cap_add"`
	CapDrop                    []string `json:"cap_drop"`
	ReadOnly                   bool     `json:"read_only"`
	Grace                      string   `json:"stop_grace_period"`
	Privileged                 bool
	Networks                   map[string]any
	Healthcheck                struct{ Test []string }
	Volumes                    []struct{ Type, Source, Target string }
	Ports                      []struct {
		HostIP string `json:"host_ip"`
	}
}

type composeProject struct {
	Services map[string]composeService
	Networks map[string]struct{ Internal bool }
}

func composeConfig() []string {
	return []string{"docker-compose", "--env-file", os.DevNull, "-f", deploy("compose.yaml"), "config", "--format", "json"}
}

func loadCompose(t *testing.T, env ...string) (project composeProject) {
	t.Helper()
	env = append([]string{"NATS_PASSWORD=" + newPassword(), "CLICKHOUSE_PASSWORD=" + newPassword()}, env...)
	// A warning would not decode.
	check(t, json.Unmarshal([]byte(run(t, env, composeConfig()...)), &project))
	return project
}

func (s composeService) workload(t *testing.T, name string) workload {
	w := workload{env: map[string]string{}, mounts: map[string]mount{}}
	if s.Build != nil {
		w = image(t, s.Build.Target)
	}
	if s.Entrypoint != nil {
		w.command = s.Entrypoint
	}
	w.name, w.hosts, w.user, w.grace = name, []string{name}, s.User, must(time.ParseDuration(s.Grace))
	w.command = slices.Concat(w.command, s.Command)
	maps.Copy(w.env, s.Environment)
	for _, volume := range s.Volumes {
		w.mounts[volume.Target] = (mount{source: volume.Source})
		if volume.Type == "volume" {
			w.mounts[volume.Target] = mount{t.TempDir(), true}
		}
	}
	for _, path := range s.Tmpfs {
		w.mounts[path] = mount{t.TempDir(), true}
	}
	w.maskedProc, w.filter = !slices.Contains(s.SecurityOpt, "systempaths=unconfined"), runtimeDefault()
	for _, option := range s.SecurityOpt {
		if path, ok := strings.CutPrefix(option, "seccomp="); ok {
			w.filter = readProfile(t, deploy(path))
		}
	}
	if test := s.Healthcheck.Test; test != nil {
		w.healthCheck = test[1:]
	}
	if listen := w.env["STATEWALK_LISTEN"]; listen != "" {
		w.probes = []string{"http://" + listen + "/readyz"}
	}
	return w
}

// runtimeDefault is the part of a container runtime's own profile that matters to statewalk.
func runtimeDefault() *filter {
	return &filter{names: []string{"mount", "pivot_root", "sethostname", "unshare"}}
}

func TestComposeFile(t *testing.T) {
	refused(t, "NATS_PASSWORD", []string{"CLICKHOUSE_PASSWORD=x"}, composeConfig()...)
	refused(t, "CLICKHOUSE_PASSWORD", []string{"NATS_PASSWORD=x", "CLICKHOUSE_PASSWORD="}, composeConfig()...)

	project := loadCompose(t, "SERVER=./ftpd -c 'my conf'", "SERVER_FLAGS=--reset cold", "SUBMIT_FLAGS=--time 1h")
	for name, s := range project.Services {
		sandbox := name == "executor" || name == "submit"
		if s.Privileged || !s.ReadOnly || s.CapAdd != nil || !slices.Equal(s.CapDrop, []string{"ALL"}) || s.User == "" || s.User[0] == '0' ||
			!slices.Contains(s.SecurityOpt, "no-new-privileges:true") || !sandbox && len(s.SecurityOpt) > 1 {
			t.Errorf("%s has more privilege than it needs", name)
		}
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s is published beyond loopback", name)
			}
		}
		if !sandbox {
			continue
		}
		if s.Ports != nil || s.ContainerName != "" {
			t.Errorf("%s cannot be scaled", name)
		}
		if _, ok := s.Networks["bus"]; !ok || len(s.Networks) > 1 || !project.Networks["bus"].Internal {
			t.Errorf("%s can reach more than NATS", name)
		}
		if !strings.HasSuffix(strings.Join(s.Command, "|"), "|--reset|cold|--|./ftpd|-c|my conf") {
			t.Errorf("%s runs %q", name, s.Command)
		}
	}
}

func TestComposeCampaign(t *testing.T) {
	var workloads []workload
	for name, service := range loadCompose(t).Services {
		w := service.workload(t, name)
		workloads = append(workloads, w)
		if name == "executor" {
			second := w.clone()
			second.name, second.hosts = fmt.Sprint(name, "-2"), nil
			workloads = append(workloads, second)
		}
	}
	runCampaign(t, workloads)
}
