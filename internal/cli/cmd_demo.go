package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"statewalk/examples/demo"
	"statewalk/internal/text"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Build a small server with a bug, and fuzz it until it crashes", Args: cobra.NoArgs,
	}
	var dir string
	var keepGoing bool
	cmd.Flags().StringVarP(&dir, "output", "o", "", "`DIR` for the server, its seeds and the campaign (default: a new statewalk-demo)")
	o := a.addLocalFlags(cmd)
	cmd.Flags().BoolVar(&keepGoing, "keep-going", false, "go on after the crash")
	cmd.Flags().BoolVar(&o.Server.NoSandbox, "no-sandbox", false, "run without namespaces; this server touches no file and connects nowhere")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if dir == "" {
			dir = demo.FreeFolder()
		}
		fmt.Fprintf(os.Stderr, "building the demo server in %s\n", text.Escape([]byte(dir)))
		if err := demo.Build(cmd.Context(), dir, os.Stderr); err != nil {
			return failed(err)
		}
		o.Output, o.Seeds = filepath.Join(dir, demo.Output), filepath.Join(dir, demo.Seeds)
		o.UntilCrash = !keepGoing
		o.Server.Dir, o.Server.Command = dir, []string{demo.Server}
		return a.fuzz(cmd.Context(), *o)
	}
	return cmd
}
