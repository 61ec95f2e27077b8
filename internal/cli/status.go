package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/console"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
)

func statusCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{Use: "status DIR", Short: "Show a campaign's figures, while it runs or afterwards", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cluster := addClusterFlags(cmd, secrets)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, dir := cmd.Context(), strings.Join(args, "")
		onCluster, err := cluster.instead(dir)
		var now status.Status
		switch {
		case err != nil:
			return err
		case onCluster:
			err = cluster.open(ctx, console.New(os.Stderr).Notify, func(log *bus.Log) (err error) {
				_, now, err = fold.Survey(ctx, log)
				return err
			})
		default:
			now, err = folder.ReadStatus(ctx, dir)
		}
		switch {
		case err != nil:
			return failed(err)
		case *asJSON:
			return failed(now.WriteJSON(os.Stdout))
		}
		return failed(now.WriteTable(os.Stdout))
	}
	return cmd
}
