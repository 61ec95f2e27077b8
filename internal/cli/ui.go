package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/console"
	"statewalk/internal/ui"
)

func uiCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui DIR|NAME [flags]", Short: "Serve a web page of a campaign, while it runs or afterwards", Args: cobra.MaximumNArgs(1),
		Long:    "Serve a web page of a campaign, while it runs or afterwards.\n" + pageSources,
		Example: "  statewalk ui out\n  statewalk ui out --listen 8080 --sweep off\n  statewalk ui --nats nats://host:4222 main",
	}
	listen := cmd.Flags().String("listen", "0", "serve on `ADDR`: a port on loopback, 0 for a free one, or HOST:PORT, which beyond loopback needs the printed token")
	flags := addPageFlags(cmd, secrets)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		screen := console.New(os.Stderr)
		source, err := flags.source(args, screen)
		if err != nil {
			return err
		}
		address, err := ui.ParseListen(*listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		return failed(ui.Serve(cmd.Context(), source, address, func(url string, public bool) {
			if public {
				screen.Notify("other machines need the token in the address below, and this machine's name or address as its host; the connection is not encrypted")
			}
			screen.Notify("serving the campaign until Ctrl-C, at")
			fmt.Println(url)
		}))
	}
	return cmd
}
