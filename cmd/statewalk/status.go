package main

import (
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/folder"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status DIR", Short: "Show a campaign's figures, while it runs or afterwards", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		status, err := folder.ReadStatus(cmd.Context(), args[0])
		switch {
		case err != nil:
			return failed(err)
		case *asJSON:
			return failed(status.WriteJSON(os.Stdout))
		}
		return failed(status.WriteTable(os.Stdout))
	}
	return cmd
}
