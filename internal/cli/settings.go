package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/cli/settings"
	"statewalk/internal/text"
)

const (
	// fromFile is the annotation of a flag that got its value from the settings.
	fromFile = "statewalk_from_file"
	dirFlag  = "dir"
)

// targetCommands are those whose flags are the keys of the settings.
func targetCommands() []func(secrets) *cobra.Command {
	return []func(secrets) *cobra.Command{fuzzCommand, submitCommand, executorCommand}
}

// serverOnly returns a command that has nothing but the server's flags.
func serverOnly() (*cobra.Command, *serverFlags) {
	cmd := new(cobra.Command)
	return cmd, addServerFlags(cmd, nil, "", "auto")
}

func runsServer(cmd *cobra.Command) bool { return cmd.Flags().Lookup("start-timeout") != nil }

func settingKeys() map[string]settings.Key {
	keys := map[string]settings.Key{}
	for _, build := range targetCommands() {
		build(nil).Flags().VisitAll(func(flag *pflag.Flag) {
			// Adopting is done once, and so is no setting.
			if _, seen := keys[flag.Name]; !seen && flag.Name != "adopt" {
				keys[flag.Name] = settings.Key{Flag: flag, Check: func(values []string) error { return checkSetting(build(nil), flag.Name, values) }}
			}
		})
	}
	return keys
}

// checkSetting tries values on a spare command. The server's flags take any text, and are checked when they are used.
func checkSetting(spare *cobra.Command, name string, values []string) error {
	cmd, server := serverOnly()
	if cmd.Flags().Lookup(name) == nil {
		return setFlag(spare.Flags().Lookup(name), values)
	}
	if err := errors.Join(setFlag(cmd.Flags().Lookup(name), values), setServer(cmd, nil, []string{"server"})); err != nil {
		return err
	}
	_, err := server.alone(cmd, cmd.Flags().Args())
	return err
}

func setFlag(flag *pflag.Flag, values []string) error {
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return err
		}
	}
	flag.Changed = true
	return nil
}

// setServer makes it look as if the server's command had been typed after --.
func setServer(cmd *cobra.Command, args, server []string) error {
	return cmd.Flags().Parse(slices.Concat(args, []string{"--"}, server))
}

// takes reports whether cmd has a flag that means what the key does. Names alone
// do not tell: the output of `minimize` is not the campaign's folder.
func takes(cmd *cobra.Command, key *pflag.Flag) bool {
	flag := cmd.Flags().Lookup(key.Name)
	if flag == nil {
		return false
	}
	server, _ := serverOnly()
	inFuzz := fuzzCommand(nil).Flags().Lookup(key.Name)
	return server.Flags().Lookup(key.Name) != nil || inFuzz != nil && inFuzz.Usage == flag.Usage ||
		cmd.Name() == "run" && key.Name == "inference" ||
		cmd.Name() == "doctor" && slices.Contains([]string{"input", "dictionary", "output"}, key.Name) ||
		slices.ContainsFunc(targetCommands(), func(build func(secrets) *cobra.Command) bool { return build(nil).Use == cmd.Use })
}

// configFlags choose the settings of one command.
type configFlags struct {
	set     *pflag.FlagSet
	path    string
	ignored bool
	secrets secrets
}

// addSettings fills in what the command line leaves out, before the command looks at it.
func addSettings(cmd *cobra.Command, secrets secrets) {
	f := &configFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError), secrets: secrets}
	f.set.StringVar(&f.path, "config", "", "take the server and its flags from `FILE` (default: "+settings.Name+", if it is here)")
	f.set.BoolVar(&f.ignored, "no-config", false, "ignore "+settings.Name)
	cmd.Flags().AddFlagSet(f.set)
	validate, work := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, _ []string) error {
		if err := f.apply(cmd); err != nil || validate == nil {
			return err
		}
		return validate(cmd, cmd.Flags().Args())
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return work(cmd, cmd.Flags().Args()) }
}

// load returns no file if there is none to use.
func (f *configFlags) load() (*settings.File, error) {
	switch err := f.secrets.fill(f.set); {
	case err != nil:
		return nil, err
	case f.set.Changed("config") && f.set.Changed("no-config"):
		return nil, errors.New("give --config or --no-config, not both")
	case f.ignored && !f.set.Changed("config"):
		return nil, nil
	case f.path == "" && !f.set.Changed("config"):
		if _, err := os.Lstat(settings.Name); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return settings.Load(settings.Name)
	}
	if info, err := os.Stat(f.path); err == nil && info.IsDir() {
		f.path = strings.TrimSuffix(f.path, "/") + "/" + settings.Name
	}
	file, err := settings.Load(f.path)
	if err == nil {
		file.Trusted = true
	}
	return file, err
}

func (f *configFlags) apply(cmd *cobra.Command) error {
	flags := cmd.Flags()
	// To list findings takes no server.
	if recheck := flags.Lookup("recheck"); recheck != nil && !recheck.Changed {
		return nil
	}
	file, err := f.load()
	if file == nil {
		return err
	}
	keys := settingKeys()
	target, err := file.Resolve(keys)
	if err != nil {
		return err
	}
	notice := "using the settings in " + text.Escape([]byte(file.Path))
	switch typed := cmd.ArgsLenAtDash() >= 0; {
	case typed && target.Command != nil:
		// The paths in a typed command start from the current folder.
		target.Settings = slices.DeleteFunc(target.Settings, func(s settings.Setting) bool { return s.Name == dirFlag })
	case target.Command != nil:
		notice += ": " + text.ShellQuote(target.Command...)
		if target.Dir != "." {
			target.Settings = append(target.Settings, settings.Setting{Name: dirFlag, Values: []string{target.Dir}})
		}
		err = setServer(cmd, flags.Args(), target.Command)
	case !typed:
		notice += ", which has no command"
	}
	err = cmp.Or(err, f.fill(cmd, target.Settings, keys))
	if err == nil {
		fmt.Fprintln(os.Stderr, notice)
	}
	return err
}

// fill gives each flag that the command line leaves out its first setting.
func (f *configFlags) fill(cmd *cobra.Command, all []settings.Setting, keys map[string]settings.Key) error {
	for _, setting := range all {
		flag := cmd.Flags().Lookup(setting.Name)
		switch {
		case flag == nil || flag.Changed || !takes(cmd, keys[setting.Name].Flag):
		case variableOf(setting.Name) == archiveVariable && f.secrets[archiveVariable] != "":
		case setting.Refusal != nil:
			return setting.Refusal
		default:
			if err := errors.Join(setFlag(flag, setting.Values), cmd.Flags().SetAnnotation(flag.Name, fromFile, []string{})); err != nil {
				return fmt.Errorf("the setting %s: %w", flag.Name, err)
			}
		}
	}
	return nil
}

// suggestFlag adds the nearest flag to the error about an unknown one.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	if nearest, likely := settings.Nearest(unknown.GetSpecifiedName(), names); likely {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return err
}
