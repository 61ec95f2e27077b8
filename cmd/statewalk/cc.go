package main

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"statewalk/runtime"
)

func compilerCommand(name string, language runtime.Language) *cobra.Command {
	short := "Compile C with the probes; use it as CC (STATEWALK_CC chooses the compiler)"
	if language == runtime.CXX {
		short = "Compile C++ with the probes; use it as CXX (STATEWALK_CXX chooses the compiler)"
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
