package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/executor"
	"statewalk/internal/folder"
	"statewalk/internal/log/fold"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// inheritLast is inherit from the last session of the campaign in dir. It says what it is going to run.
func (s *serverFlags) inheritLast(cmd *cobra.Command, dir string, notify func(string)) (*fold.Compacted, error) {
	brief, err := folder.ReadCompacted(cmd.Context(), dir, notify)
	if err != nil {
		return nil, failed(err)
	}
	if err := requireHook(cmd, brief.Campaign); err != nil {
		return nil, err
	}
	if slices.Contains(brief.Campaign.RunFlags, "--no-sandbox") && !cmd.Flags().Changed("no-sandbox") {
		return nil, errors.New("the campaign ran without the sandbox: give --no-sandbox again, or --no-sandbox=false")
	}
	if err := s.inherit(cmd, dir, brief.Campaign); err != nil {
		return nil, err
	}
	if brief.Ready != nil {
		s.options.Address = cmp.Or(s.options.Address, folder.MoveFor(brief.Campaign, dir).Word(brief.Ready.Address))
	}
	notify(fmt.Sprintf("running the campaign's server in %s: %s",
		text.ShellQuote(s.options.Dir), text.ShellQuote(cmd.Flags().Args()[cmd.ArgsLenAtDash():]...)))
	return brief, nil
}

func requireHook(cmd *cobra.Command, session *schemas.Campaign) error {
	if slices.Contains(session.RunFlags, "--hook") && !cmd.Flags().Changed("hook") {
		return errors.New("the campaign has a hook, which runs outside the sandbox and so is not taken from its log: give --hook again, or --hook=")
	}
	return nil
}

// inherit gives the command what its line leaves open, from a session of the campaign in dir.
// Someone else may have made that folder, so nothing is taken from it that reaches beyond the sandbox.
func (s *serverFlags) inherit(cmd *cobra.Command, dir string, session *schemas.Campaign) error {
	flags := cmd.Flags()
	_, logged := schemas.HideEnv(session.RunFlags)
	move := folder.MoveFor(session, dir)
	session = folder.Present(session, dir)
	if cmd.ArgsLenAtDash() < 0 {
		s.options.Dir = cmp.Or(s.options.Dir, session.Dir)
		if err := setServer(cmd, flags.Args(), session.Command); err != nil {
			return err
		}
	}
	typedEnv := s.options.Env
	s.options.Env = nil
	spare, _ := serverOnly()
	err := setMissing(flags, spare.Flags(), session.RunFlags, staysInSandbox)
	if err == nil && cmd.Name() == "fuzz" {
		err = setMissing(flags, fuzzCommand(nil).Flags(), session.FuzzFlags, steersFuzzing)
	}
	if err != nil {
		return failed(fmt.Errorf("taking over the campaign's flags: %w", err))
	}
	return s.inheritEnv(dir, move, logged, typedEnv)
}

func staysInSandbox(flag, _ string) bool {
	return flag != "hook" && flag != "no-sandbox" && flag != dirFlag
}

func steersFuzzing(flag, value string) bool {
	return flag == "clickhouse" && value == "off" ||
		slices.Contains([]string{"state-selection", "input-selection", "skip-deterministic", "trace", "without", "workers", "reset"}, flag)
}

// inheritEnv never takes a value from the user's own environment for a name that only the campaign gives.
func (s *serverFlags) inheritEnv(dir string, move folder.Move, logged, typed []string) error {
	names := slices.DeleteFunc(s.options.Env, func(name string) bool { return slices.Contains(typed, name) || entryOf(typed, name) != "" })
	if len(names) > 0 {
		kept, err := folder.Env(dir)
		if err != nil {
			return failed(err)
		}
		logged = append(logged, kept...)
	}
	s.options.Env = nil
	for _, name := range names {
		entry := entryOf(logged, name)
		if entry == "" {
			return fmt.Errorf("the campaign was given --env %s, and its folder does not have the value: give --env %[1]s=VALUE again", name)
		}
		s.options.Env = append(s.options.Env, move.Word(entry))
	}
	s.options.Env = append(s.options.Env, typed...)
	return nil
}

// entryOf returns the last NAME=VALUE entry for a name, or "".
func entryOf(entries []string, name string) string {
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry, name+"=") {
			return entry
		}
	}
	return ""
}

// setMissing parses args by the flags of known, and sets those that the user has not given. Each --env is added.
func setMissing(flags, known *pflag.FlagSet, args []string, wanted func(name, value string) bool) error {
	given := map[string]bool{}
	flags.VisitAll(func(flag *pflag.Flag) { given[flag.Name] = flag.Changed && flag.Name != "env" })
	return known.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if given[flag.Name] || !wanted(flag.Name, value) {
			return nil
		}
		return flags.Set(flag.Name, value)
	})
}

// follow serves --found-in. The campaign is the one that holds the first input, or else the one that the flag names.
func (s *serverFlags) follow(options *executor.Options, inputs []string) error {
	dir := s.foundIn
	if len(inputs) > 0 {
		dir = cmp.Or(folder.Holding(inputs[0]), dir)
	}
	kept, err := folder.Env(dir)
	if err != nil {
		return failed(err)
	}
	options.Env = slices.Clone(options.Env)
	for i, name := range options.Env {
		options.Env[i] = cmp.Or(entryOf(kept, name), name)
	}
	m := folder.MoveOf(s.foundIn, dir, options.Dir, options.Command[0])
	options.Dir, options.Command, options.Hook = m.Path(options.Dir), m.Words(options.Command), m.Word(options.Hook)
	options.Readable, options.Writable, options.Helpers = m.Words(options.Readable), m.Words(options.Writable), m.Words(options.Helpers)
	options.Address, options.Env = m.Word(options.Address), m.Words(options.Env)
	return nil
}
