package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"statewalk/internal/log/bus"
)

const archiveVariable = "STATEWALK_CLICKHOUSE"

// secrets are the variables that say how to reach ClickHouse and NATS.
type secrets map[string]string

// takeSecrets removes them from the environment, which a hook or a recorded client inherits.
func takeSecrets() secrets {
	taken := secrets{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); name == archiveVariable || strings.HasPrefix(name, variableOf("nats")) {
			taken[name] = value
			os.Unsetenv(name)
		}
	}
	return taken
}

// files lists the files with passwords and keys that the variables name. They are hidden from the server of every command.
func (s secrets) files() []string {
	file := func(flag string) string { return strings.TrimSpace(s[variableOf(flag)]) }
	return bus.Address{Password: file("nats-password-file"), Credentials: file("nats-creds"), NKey: file("nats-nkey"), Key: file("nats-key")}.Secrets()
}

func variableOf(flag string) string {
	return "STATEWALK_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fill gives each flag with the mark Variable the value of its variable, which wins over the settings but not over
// the command line. The variable leaves the environment, since a server's states must not depend on how its executor
// was configured. --clickhouse looks at its variable itself, so that an error can say where the URL came from.
func (s secrets) fill(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag.Name)
		if !Variable.On(flag) || name == archiveVariable {
			return
		}
		// Files that are saved on Windows leave a CR, and spreadsheets a space.
		value := strings.TrimSpace(cmp.Or(s[name], os.Getenv(name)))
		os.Unsetenv(name)
		if value == "" || isTyped(flag) {
			return
		}
		fromVariable.put(flags, flag.Name)
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(nil) // An empty list has nothing to be wrong.
		}
		if cause := flag.Value.Set(value); cause != nil && err == nil {
			err = fmt.Errorf("%s: %w", name, cause)
		}
	})
	return err
}
