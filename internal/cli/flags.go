package cli

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"statewalk/executor"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// serverFlags are those of every command that runs a server.
type serverFlags struct {
	options                executor.Options
	timeout, reset, onExit string
	// foundIn is empty unless the command has that flag, and it is given.
	foundIn string
}

func addServerFlags(cmd *cobra.Command, secrets secrets, timeoutDefault, resetDefault string) *serverFlags {
	s := &serverFlags{options: executor.Options{Hidden: secrets.files()}}
	flags := cmd.Flags()
	flags.StringVarP(&s.options.Address, "address", "N", "", "the server's `ADDR`, as in tcp://127.0.0.1/2200, unix:///run/server.sock or stdin (default: where it listens)")
	flags.StringVar(&s.options.Dir, "dir", "", "the server's working folder `DIR` (default: the current one)")
	flags.StringArrayVar(&s.options.Env, "env", nil, "give the server the variable `NAME`, as it is here or as NAME=VALUE (repeatable)")
	flags.StringVarP(&s.timeout, "timeout", "t", "", "`MS` that the server may work on one message (default: "+timeoutDefault+")")
	flags.DurationVar(&s.options.StartTimeout, "start-timeout", 0, "how long the server may take to start (default 5s)")
	flags.StringVar(&s.reset, "reset", resetDefault, "`HOW` to reset the server: auto, prefix, in-place, fork or cold")
	flags.StringSliceVar(&s.options.Real, "real", nil, "leave `WHAT` as it really is: random, clock, pid, sleep, addresses, stack")
	flags.StringArrayVar(&s.options.Writable, "writable", nil, "give the server a private, writable copy of `PATH` (repeatable)")
	flags.StringArrayVar(&s.options.Readable, "readable", nil, "let the server read `PATH`, which the sandbox would hide (repeatable)")
	flags.StringArrayVar(&s.options.Helpers, "helper", nil, "run the shell `COMMAND` beside the server, in its sandbox (repeatable)")
	flags.StringVar(&s.options.Hook, "hook", "", "let the shell `COMMAND` fix up each message before it is sent")
	flags.VarP(memoryFlag{&s.options.MemoryLimit}, "memory-limit", "m",
		"count a process with more than `SIZE` of memory and new files as crashed: MiB, 2GiB or none (default "+disk.Size(executor.DefaultMemoryLimit).String()+")")
	flags.BoolVar(&s.options.Leaks, "leaks", false, "count memory leaks as crashes (default: if the build has LeakSanitizer; --leaks=false turns it off)")
	flags.StringVar(&s.onExit, "on-exit", "auto", "`WHAT` to do if an input ends the server: report, ignore, or auto to report unless it exits after each client")
	flags.BoolVar(&s.options.Unzeroed, "unzeroed", false, "fill new heap and stack memory with garbage in place of zeros, in every execution")
	flags.BoolVar(&s.options.Unprivileged, "unprivileged", false, "let the server see an ordinary user in place of root")
	flags.BoolVar(&s.options.NoSandbox, "no-sandbox", false, "run the server with your files and your network, which inputs can then harm")
	return s
}

// addFoundIn is for the commands that a finding's report gives.
func (s *serverFlags) addFoundIn(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.foundIn, "found-in", "", "take the values of --env from the campaign that was in `DIR`, and let paths follow if it has moved")
}

// split returns the arguments before --, and the options for the command after it.
func (s *serverFlags) split(cmd *cobra.Command, args []string) ([]string, executor.Options, error) {
	options, dash := s.options, cmd.ArgsLenAtDash()
	if dash < 0 {
		return nil, options, errors.New("no server command: put it after --")
	}
	options.Command = args[dash:]
	options.NoLeaks = cmd.Flags().Changed("leaks") && !options.Leaks
	if s.onExit != "auto" {
		options.OnExit = executor.OnExit(s.onExit)
	}
	if s.reset != "auto" {
		options.Reset = schemas.Reset(s.reset)
	}
	if s.timeout != "" {
		// AFL's trailing + asks to skip seeds that time out, which always happens here.
		ms, err := strconv.ParseUint(strings.TrimSuffix(s.timeout, "+"), 10, 31)
		if err != nil || ms == 0 {
			return nil, options, fmt.Errorf("-t takes a positive number of milliseconds, not %q", s.timeout)
		}
		options.Timeout = time.Duration(ms) * time.Millisecond
	}
	if options.StartTimeout < 0 {
		return nil, options, errors.New("--start-timeout must not be negative")
	}
	err := options.Check()
	if err == nil && s.foundIn != "" {
		err = s.follow(&options, args[:dash])
	}
	return args[:dash], options, err
}

// alone is split for a command that has no argument before --.
func (s *serverFlags) alone(cmd *cobra.Command, args []string) (executor.Options, error) {
	args, options, err := s.split(cmd, args)
	if err == nil && len(args) > 0 {
		err = fmt.Errorf("unexpected argument %q before --", args[0])
	}
	return options, err
}

// A selectionFlag takes a name, or AFLNet's number for it.
type selectionFlag struct{ value *schemas.Selection }

func (f selectionFlag) String() string { return string(*f.value) }

func (selectionFlag) Type() string { return "HOW" }

func (f selectionFlag) Set(text string) error {
	for i, selection := range []schemas.Selection{schemas.SelectRandom, schemas.SelectRoundRobin, schemas.SelectFavoured} {
		if strings.Replace(text, "favored", "favoured", 1) == string(selection) || text == strconv.Itoa(i+1) {
			*f.value = selection
			return nil
		}
	}
	return errors.New("use random, round-robin or favoured")
}

type nameFlag struct{ value *string }

func (f nameFlag) String() string { return *f.value }

func (nameFlag) Type() string { return "NAME" }

func (f nameFlag) Set(text string) error {
	*f.value = text
	return folder.CheckName(text)
}

type budgetFlag struct{ value *int64 }

func (budgetFlag) String() string { return "" }

func (budgetFlag) Type() string { return "SIZE" }

func (f budgetFlag) Set(text string) error {
	size, err := disk.ParseSize(text)
	if err == nil && size < disk.MinBudget {
		err = fmt.Errorf("the least is %v", disk.MinBudget)
	}
	*f.value = int64(size)
	return err
}

// A memoryFlag is a size, or as in AFL a number of MiB or none.
type memoryFlag struct{ value *int64 }

func (memoryFlag) String() string { return "" }

func (memoryFlag) Type() string { return "SIZE" }

func (f memoryFlag) Set(text string) error {
	if text == "none" || text == "0" {
		*f.value = -1
		return nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "MiB"
	}
	size, err := disk.ParseSize(text)
	if err == nil && size < 1<<20 {
		err = errors.New("the least is 1MiB")
	}
	*f.value = int64(size)
	return err
}

// maxWorkers bounds the sandboxes of one process.
const maxWorkers = 1024

// A workersFlag is a number, or auto for one on each processor that this process may use.
type workersFlag struct {
	value int
	auto  bool
}

func addWorkersFlag(cmd *cobra.Command) *workersFlag {
	f := &workersFlag{value: 1}
	cmd.Flags().Var(f, "workers", "run `N` copies of the server, or with auto one on each processor")
	return f
}

func (f *workersFlag) String() string { return strconv.Itoa(f.value) }

func (*workersFlag) Type() string { return "N" }

func (f *workersFlag) Set(text string) (err error) {
	f.auto = text == "auto"
	if f.auto {
		f.value = min(runtime.GOMAXPROCS(0), maxWorkers)
	} else if f.value, err = strconv.Atoi(text); err != nil || f.value < 1 || f.value > maxWorkers {
		return fmt.Errorf("use a number from 1 to %d, or auto", maxWorkers)
	}
	return nil
}

// count allows several only in sandboxes, where each has a network and files of its own.
func (f *workersFlag) count(cmd *cobra.Command) (int, error) {
	switch bare, _ := cmd.Flags().GetBool("no-sandbox"); {
	case !bare || f.value == 1:
		return f.value, nil
	case f.auto:
		return 1, nil
	}
	return 0, errors.New("several workers need the sandbox, or their servers would share one port: drop --no-sandbox")
}

// A methodFlag names a method of inference.
type methodFlag struct{ value *string }

func (f methodFlag) String() string { return *f.value }

func (methodFlag) Type() string { return "METHOD" }

func (f methodFlag) Set(text string) error {
	if text != schemas.MethodLearned && text != schemas.MethodPaper {
		return errors.New("use learned or paper")
	}
	*f.value = text
	return nil
}
