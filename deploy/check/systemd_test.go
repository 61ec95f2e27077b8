package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const plainUnit, executorUnit = "statewalk@.service", "statewalk-executor@.service"

// settings are the values of each key in a unit or an environment file, in order.
func settings(text string) map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && line[0] != '#' {
			all[key] = append(all[key], value)
		}
	}
	return all
}

// systemCalls expands the groups in a SystemCallFilter=.
func systemCalls(t *testing.T, list []string) (names []string) {
	for _, name := range list {
		if name[0] != '@' {
			names = append(names, name)
			continue
		}
		var members []string
		for line := range strings.Lines(run(t, nil, "systemd-analyze", "syscall-filter", name)) {
			if member := strings.TrimSpace(line); line[0] == ' ' && member != "" && member[0] != '#' {
				members = append(members, member)
			}
		}
		names = append(names, systemCalls(t, members)...)
	}
	return names
}

// unitWorkload starts from the files that the manual has the user install, by their paths.
func unitWorkload(t *testing.T, name, template, instance string, files map[string]string) workload {
	const credentials = "/run/credentials/unit"
	unit := settings(strings.NewReplacer("%i", instance, "%d", credentials).Replace(read(deploy("systemd/" + template))))
	w := workload{
		name: name, user: "999", env: map[string]string{}, mounts: map[string]mount{}, filter: &filter{allow: true},
		grace: must(time.ParseDuration(unit["TimeoutStopSec"][0] + "s")),
	}
	file := func(path string) string {
		path, optional := strings.CutPrefix(path, "-")
		if files[path] == "" && !optional {
			t.Fatalf("%s needs %s", template, path)
		}
		return files[path]
	}
	variables := strings.Join(unit["Environment"], "\n")
	for _, path := range unit["EnvironmentFile"] {
		variables += "\n" + file(path)
	}
	for name, values := range settings(variables) {
		w.env[name] = values[len(values)-1]
	}
	for _, credential := range unit["LoadCredential"] {
		id, path, _ := strings.Cut(credential, ":")
		w.mounts[credentials] = mount{source: filepath.Dir(write(t, id, file(path)))}
	}
	for _, dir := range unit["WorkingDirectory"] {
		w.dir, w.mounts[dir] = dir, mount{source: file(dir)}
	}
	w.command = strings.Fields(os.Expand(unit["ExecStart"][0], func(name string) string { return w.env[name] }))
	for _, list := range unit["SystemCallFilter"] {
		list, remove := strings.CutPrefix(list, "~")
		if names := systemCalls(t, strings.Fields(list)); remove {
			w.filter.names = slices.DeleteFunc(w.filter.names, func(name string) bool { return slices.Contains(names, name) })
		} else {
			w.filter.names = append(w.filter.names, names...)
		}
	}
	for _, masking := range []string{"ProtectKernelTunables", "ProtectKernelLogs", "ProtectHostname"} {
		w.maskedProc = w.maskedProc || unit[masking] != nil
	}
	return w
}

func TestSystemdUnits(t *testing.T) {
	// The thresholds are just above the scores, in tenths.
	for template, threshold := range map[string]string{plainUnit: "15", executorUnit: "35"} {
		// verify wants the program to exist, and only warns about most mistakes.
		text := strings.ReplaceAll(read(deploy("systemd/"+template)), "/usr/local/bin", filepath.Join(scratch, "bin"))
		instance := strings.Replace(template, "@", "@analyzer", 1)
		if out := run(t, nil, "systemd-analyze", "verify", write(t, instance, text)); strings.Contains(out, "statewalk") {
			t.Error(out)
		}
		if out, _ := try(nil, "systemd-analyze", "verify", write(t, instance, strings.Replace(text, "PrivateTmp", "PrivateTemp", 1))); !strings.Contains(out, "PrivateTemp") {
			t.Errorf("verify takes a misspelt key: %s", out)
		}
		lines := strings.Split(strings.TrimSpace(run(t, nil, "systemd-analyze", "security", "--offline=true", "--threshold="+threshold, write(t, instance, text))), "\n")
		t.Log(lines[len(lines)-1])
	}
	user := settings(read(deploy("systemd/" + executorUnit)))["User"][0]
	if out := run(t, nil, "systemd-sysusers", "--dry-run", "--root", t.TempDir(), deploy("systemd/sysusers.conf")); !strings.Contains(out, "user '"+user+"'") {
		t.Errorf("sysusers.conf does not create %s: %s", user, out)
	}
}

func TestSystemdCampaign(t *testing.T) {
	natsPassword, clickHousePassword, target := newPassword(), newPassword(), image(t, "")
	files := map[string]string{
		"/etc/statewalk/statewalk.env": read(deploy("systemd/statewalk.env")),
		"/etc/statewalk/nats-password": natsPassword + "\n",
		"/etc/statewalk/archiver.env":  "STATEWALK_CLICKHOUSE=clickhouse://statewalk:" + clickHousePassword + "@127.0.0.1:9000/statewalk\n",
		"/srv/statewalk":               target.mounts[target.dir].source,
	}
	// The units leave NATS and ClickHouse to the user.
	var workloads []workload
	services := loadCompose(t, "NATS_PASSWORD="+natsPassword, "CLICKHOUSE_PASSWORD="+clickHousePassword).Services
	for _, name := range []string{"nats", "clickhouse"} {
		w := services[name].workload(t, name)
		w.address = "127.0.0.1"
		workloads = append(workloads, w)
	}
	for _, stage := range []string{"scheduler", "analyzer", "archiver"} {
		workloads = append(workloads, unitWorkload(t, stage, plainUnit, stage, files))
	}
	submit := unitWorkload(t, "submit", executorUnit, "1", files)
	submit.command = slices.Replace(submit.command, 1, 2, "submit", "-i", "seeds", "-x", "dictionary")
	runCampaign(t, append(workloads, submit, unitWorkload(t, "executor-1", executorUnit, "1", files), unitWorkload(t, "executor-2", executorUnit, "2", files)))
}
