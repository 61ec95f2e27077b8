package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// homeFolders returns where people keep their files: the usual places, this
// user's own wherever they are, and the home of each person's account.
func homeFolders() []string {
	homes := []string{"/home", "/root", "/run/user"}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		homes = append(homes, os.Getenv(name))
	}
	accounts, _ := os.ReadFile("/etc/passwd") // a container may have none
	homes = append(homes, accountHomes(string(accounts), os.Geteuid())...)
	return slices.DeleteFunc(homes, func(path string) bool { return !filepath.IsAbs(path) })
}

// accountHomes leaves out the accounts of services, whose homes are their data, unless the user is one.
func accountHomes(passwd string, user int) []string {
	const firstPerson, nobody = 1000, 65534
	var homes []string
	for line := range strings.Lines(passwd) {
		fields := strings.Split(line, ":")
		if len(fields) < 7 {
			continue
		}
		if id, err := strconv.Atoi(fields[2]); err == nil && (id == 0 || id == user || id >= firstPerson && id != nobody) {
			homes = append(homes, fields[5])
		}
	}
	return homes
}

// otherProcs returns the further mounts of the host's /proc, which show every process's command line.
func otherProcs(mounts []mount) []string {
	var points []string
	for _, m := range mounts {
		if m.kind == "proc" {
			points = append(points, m.point)
		}
	}
	return points
}
