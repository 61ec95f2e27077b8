package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"statewalk/runtime"
)

// arguments returns the command line without the program's name. Links named statewalk-cc and
// statewalk-c++ stand for those commands, for build systems that want a compiler of one word.
func arguments(line []string) []string {
	switch name := filepath.Base(line[0]); name {
	case "statewalk-cc", "statewalk-c++":
		return append([]string{strings.TrimPrefix(name, "statewalk-")}, line[1:]...)
	}
	return line[1:]
}

func compilerCommand(name string, language runtime.Language) *cobra.Command {
	short := "Compile C with the probes; use it, or statewalk-cc, as CC (STATEWALK_CC chooses the compiler)"
	if language == runtime.CXX {
		short = "Compile C++ with the probes; use it, or statewalk-c++, as CXX (STATEWALK_CXX chooses the compiler)"
	}
	return &cobra.Command{
		Use: name + " ARGS", Short: short, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			command, err := runtime.Command(language, args, os.Stderr)
			if err != nil {
				return failed(err)
			}
			return failed(syscall.Exec(command[0], command, os.Environ()))
		},
	}
}
