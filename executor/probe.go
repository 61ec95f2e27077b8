package executor

import (
	"os"

	"statewalk/executor/internal/agent"
)

// CheckSandbox builds a sandbox around the folder dir, and leaves it with no server started.
func CheckSandbox(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config, err := (&Options{Command: []string{self}, Dir: dir}).config()
	if err != nil {
		return err
	}
	started, err := agent.Start(config)
	if err == nil {
		started.Close()
	}
	return err
}

// ProbeSandbox is CheckSandbox.
func ProbeSandbox(dir string) error { return CheckSandbox(dir) }
