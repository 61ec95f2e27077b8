package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/log/bus"
)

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

// files lists those that the variables name, which no server is to see, whatever the command.
func (s secrets) files() []string {
	file := func(flag string) string { return strings.TrimSpace(s[variableOf(flag)]) }
	return bus.Address{Password: file("nats-password-file"), Credentials: file("nats-creds"), NKey: file("nats-nkey"), Key: file("nats-key")}.Secrets()
}

func variableOf(flag string) string {
	return "STATEWALK_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fill gives each flag that the command line leaves out the value of its variable, which wins over the settings.
// Those leave the environment too, since a server's states must not depend on how its executor was configured.
func (s secrets) fill(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag.Name)
		// Files that are saved on Windows leave a CR, and spreadsheets a space.
		value := strings.TrimSpace(cmp.Or(s[name], os.Getenv(name)))
		typed := flag.Changed && flag.Annotations[fromFile] == nil
		os.Unsetenv(name)
		if typed || value == "" || flag.Name == "help" || name == archiveVariable {
			return
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(nil) // An empty list has nothing to be wrong.
		}
		if cause := flag.Value.Set(value); cause != nil && err == nil {
			err = fmt.Errorf("%s: %w", name, cause)
		}
	})
	return err
}

// before adds a step that precedes the command's work, after those that it has.
func before(cmd *cobra.Command, step func() error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if earlier != nil {
			if err := earlier(cmd, args); err != nil {
				return err
			}
		}
		return step()
	}
}
