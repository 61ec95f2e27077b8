package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/bus"
	"statewalk/internal/console"
	"statewalk/internal/folder"
	"statewalk/internal/tally"
	"statewalk/internal/text"
)

func findingsCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{Use: "findings DIR", Short: "List a campaign's crashes and hangs, while it runs or afterwards", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	output := cmd.Flags().StringP("output", "o", "", "save a cluster's inputs and reports in `DIR` (default: NAME-findings)")
	cluster := addClusterFlags(cmd, secrets)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, dir, notify := cmd.Context(), strings.Join(args, ""), console.New(os.Stderr).Notify
		onCluster, err := cluster.instead(dir)
		var listing folder.Listing
		switch {
		case err != nil:
			return err
		case onCluster:
			err = cluster.open(ctx, notify, func(log *bus.Log) error {
				t, err := tally.Load(ctx, log)
				if err == nil {
					listing, err = folder.ExportFindings(cmp.Or(*output, cluster.campaign+"-findings"), t)
				}
				return err
			})
		case *output != "":
			return errors.New("-o is for a campaign on a cluster; a folder has its findings' files itself")
		default:
			listing, err = folder.ReadFindings(ctx, dir, notify)
		}
		switch {
		case err != nil:
			return failed(err)
		case *asJSON:
			return failed(text.WriteJSON(os.Stdout, listing))
		}
		return failed(listing.Show(os.Stdout))
	}
	return cmd
}
