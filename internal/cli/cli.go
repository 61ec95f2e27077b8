// Package cli is the command line: flags, settings and terminal output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"statewalk/archiver"
	"statewalk/executor"
	"statewalk/internal/campaign/service"
	"statewalk/internal/log/bus"
	"statewalk/internal/text"
	"statewalk/runtime"
	"statewalk/runtime/contract"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitFinding = 3
)

// errFinding ends `run` when an input crashed or hung the server.
var errFinding = errors.New("an input crashed or hung the server")

// A failure is an error that is not about how the command was written.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks the error of a command's work. Any other error is wrong usage.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Main runs the command that os.Args names, and returns its exit status.
func Main() int {
	executor.Main()
	if runtime.Answers(os.Args, os.Stdout) {
		return 0
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Catching it would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A second signal ends the program at once. The log survives that too.
	context.AfterFunc(ctx, stop)

	cobra.EnableCommandSorting = false
	root, args := rootCommand(takeSecrets()), arguments(os.Args)
	root.SetArgs(args)
	command, err := execute(ctx, root, args)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFinding):
		return exitFinding
	case errors.Is(err, service.ErrLogged):
		return exitFailure
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "statewalk: interrupted")
		return exitFailure
	}
	message := text.EscapeLines([]byte(strings.TrimSpace(err.Error())))
	// A URL may have been given where something else was expected.
	for _, arg := range os.Args {
		if strings.HasPrefix(arg, "nats://") || strings.HasPrefix(arg, "tls://") {
			message = strings.ReplaceAll(message, arg, bus.Redact(arg, true))
		}
		if _, rest, found := strings.Cut(arg, "://"); found {
			arg = rest
		}
		message = strings.ReplaceAll(message, arg, archiver.Redact("//" + arg)[len("//"):])
	}
	fmt.Fprintln(os.Stderr, "statewalk:", message)
	if errors.As(err, &failure{}) {
		return exitFailure
	}
	fmt.Fprintf(os.Stderr, "See `%s --help`.\n", command.CommandPath())
	return exitUsage
}

func rootCommand(secrets secrets) *cobra.Command {
	root := &cobra.Command{
		Use:     "statewalk",
		Short:   "Fuzz a stateful network server, steered by the state in its memory",
		Version: version(), SilenceUsage: true, SilenceErrors: true,
	}
	addGroup(root, "On this machine:", demoCommand(secrets), compilerCommand("cc", runtime.C), compilerCommand("c++", runtime.CXX),
		fuzzCommand(secrets), runCommand(secrets))
	addGroup(root, "Before and after fuzzing:", slices.Concat(seedCommands(secrets), []*cobra.Command{doctorCommand(secrets)},
		triageCommands(secrets), coverageCommands(secrets))...)
	addGroup(root, "To read a campaign:", statusCommand(secrets), explainCommand(secrets), uiCommand(secrets), reportCommand(secrets),
		findingsCommand(secrets), replayCommand(secrets), sqlCommand(secrets))
	addGroup(root, "On a cluster:", submitCommand(secrets), stopCommand(secrets), exportCommand(secrets),
		executorCommand(secrets), analyzerCommand(secrets), schedulerCommand(secrets), archiverCommand(secrets))
	root.AddCommand(versionCommand())
	root.SetFlagErrorFunc(suggestFlag)
	walk(root, func(cmd *cobra.Command) {
		if runsServer(cmd) {
			addSettings(cmd, secrets)
		}
		addCompletions(cmd)
	})
	addCompletionCommand(root)
	return root
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of statewalk and of its runtime", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("statewalk version", version())
			return failed(err)
		},
	}
}

func version() string {
	release := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		release = info.Main.Version
	}
	return release + ", runtime " + contract.Version()
}
