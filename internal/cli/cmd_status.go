package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/log/status"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status DIR", Short: "Show a campaign's figures, while it runs or afterwards", Args: cobra.MaximumNArgs(1)}
	asJSON := addJSONFlag(cmd)
	cluster := a.addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, dir := cmd.Context(), strings.Join(args, "")
		onCluster, err := cluster.instead(dir)
		var now status.Status
		switch {
		case err != nil:
			return err
		case onCluster:
			err = cluster.open(ctx, func(log *bus.Log) (err error) {
				_, now, err = fold.Survey(ctx, log)
				return err
			})
		default:
			now, err = folder.ReadStatus(ctx, dir)
		}
		if err != nil {
			return failed(err)
		}
		return printResult(*asJSON, now, now.WriteTable)
	}
	return cmd
}
