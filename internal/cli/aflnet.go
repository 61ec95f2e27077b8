package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/aflnet"
	"statewalk/internal/folder"
	"statewalk/internal/text"
)

// execute runs the command, and lets that of `fuzz` be written as for AFLNet.
func execute(ctx context.Context, root *cobra.Command, args []string) (*cobra.Command, error) {
	if len(args) == 0 || args[0] != "fuzz" {
		return root.ExecuteContextC(ctx)
	}
	cmd, _, err := root.Find(args[:1])
	if err != nil {
		return root, err
	}
	flags := cmd.Flags()
	line, err := aflnet.Translate(args[1:], flags)
	if err != nil {
		return cmd, err
	}
	before(cmd, func() error {
		bare, _ := flags.GetBool("no-sandbox")
		notice, err := line.Notice(!bare)
		if notice != "" {
			fmt.Fprintln(os.Stderr, notice)
		}
		if dir, _ := flags.GetString("output"); err == nil && dir != "" && aflnet.IsOutput(dir) && !folder.IsCampaign(dir) {
			return failed(fmt.Errorf("%s is another fuzzer's output folder, and is left as it is; to go on from its queue, give -i %[1]s and a new folder to -o",
				text.ShellQuote(dir)))
		}
		return err
	})
	root.SetArgs(append(args[:1:1], line.Args...))
	return root.ExecuteContextC(ctx)
}
