// Package aflnet lets a command line of AFLNet or StateAFL stand as one of `statewalk fuzz`. line.go reads it,
// and flags.go says why each of their flags that statewalk lacks is ignored or refused.
package aflnet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A Line is a command line in statewalk's own terms.
type Line struct {
	// Args have -- before the server's command.
	Args []string
	// dropped has the letters of the flags that were left out.
	dropped   string
	namespace bool
}

// Translate reads the arguments as getopt would: the first that is no flag starts
// the server's command. The command's own flags pass, and so do unknown ones.
func Translate(args []string, own *pflag.FlagSet) (*Line, error) {
	l := new(Line)
	for len(args) > 0 {
		arg, taken := args[0], 1
		switch {
		case arg == "--":
			l.Args = append(l.Args, args...)
			return l, nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			// Before a --, a word that is no path is a slip rather than a server with that argument.
			if !slices.Contains(args, "--") || isProgram(arg) {
				l.Args = append(l.Args, "--")
			}
			l.Args = append(l.Args, args...)
			return l, nil
		case strings.HasPrefix(arg, "--"):
			if flag := own.Lookup(arg[len("--"):]); flag != nil && flag.NoOptDefVal == "" {
				taken = min(2, len(args))
			}
			l.Args = append(l.Args, args[:taken]...)
		default:
			var err error
			taken, err = l.shortFlags(args, own)
			if err != nil {
				return nil, err
			}
		}
		args = args[taken:]
	}
	return l, nil
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && strings.Contains(path, "/") && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// shortFlags reads the short flags that are joined in args[0], as in -EKR, and returns how many arguments they take up.
func (l *Line) shortFlags(args []string, own *pflag.FlagSet) (int, error) {
	for rest := args[0][1:]; rest != ""; rest = rest[1:] {
		letter, value, taken := rest[:1], rest[1:], 1
		if value == "" && len(args) > 1 {
			value, taken = args[1], 2
		}
		flag := own.ShorthandLookup(letter)
		foreign, found := lookup(letter)
		switch {
		case flag != nil && flag.NoOptDefVal == "":
			l.Args = append(append(l.Args, "-"+rest), args[1:taken]...)
			return taken, nil
		case flag != nil && !strings.HasPrefix(rest[1:], "="), letter[0] == schedule && !slices.Contains([]string{"1", "2", "3"}, value):
			l.Args = append(l.Args, "-"+letter)
		case flag != nil || !found:
			// With nothing but the letter, a - would end the flags.
			if letter == "-" {
				return 0, fmt.Errorf("unknown shorthand flag: '-' in %s", args[0])
			}
			l.Args = append(l.Args, "-"+rest)
			return 1, nil
		case foreign.refused:
			return 0, fmt.Errorf("AFL's -%s cannot be used: %s", letter, foreign.why)
		case !strings.Contains(foreign.valued, letter):
			l.dropped += letter
		case value == "" && taken == 1 || taken == 2 && strings.HasPrefix(value, "-"):
			return 0, fmt.Errorf("AFLNet's -%s lacks its value; you can also leave it out: %s", letter, foreign.why)
		default:
			l.dropped += letter
			l.namespace = l.namespace || letter[0] == delayOrNamespace && strings.Trim(value, "0123456789") != ""
			return taken, nil
		}
	}
	return 1, nil
}

func lookup(letter string) (option, bool) {
	for _, o := range options() {
		if strings.Contains(o.letters, letter) {
			return o, true
		}
	}
	return option{}, false
}

// Notice says which flags were left out and why, or is empty. It fails if only the sandbox would stand in for one.
func (l *Line) Notice(sandboxed bool) (string, error) {
	if l.namespace && !sandboxed {
		return "", fmt.Errorf("with --no-sandbox, -%c would not confine the server: drop one, or start statewalk with `ip netns exec`", delayOrNamespace)
	}
	var notice strings.Builder
	for _, o := range options() {
		var given []string
		for _, letter := range o.letters {
			if strings.ContainsRune(l.dropped, letter) {
				given = append(given, "-"+string(letter))
			}
		}
		if o.letters == string(cleanUp) && !sandboxed {
			o.why = "the script is not run, and with --no-sandbox NOTHING restores the files that an input changes"
		}
		if len(given) > 0 {
			fmt.Fprintf(&notice, "\n  %-11s %s", strings.Join(given, " "), o.why)
		}
	}
	if notice.Len() == 0 {
		return "", nil
	}
	return "these flags of AFLNet and StateAFL are no longer needed, and are ignored:" + notice.String(), nil
}

// IsOutput reports whether dir is an output folder of AFL or one of its heirs.
func IsOutput(dir string) bool {
	// A campaign has AFL's other files too.
	info, err := os.Stat(filepath.Join(dir, "queue"))
	if err != nil || !info.IsDir() {
		return false
	}
	return slices.ContainsFunc([]string{"fuzzer_stats", "plot_data", "replayable-queue"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
