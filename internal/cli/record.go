package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/console"
	"statewalk/internal/tool/record"
	"statewalk/schemas"
)

func recordCommands(secrets secrets) []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "record -o DIR [--client COMMAND] [flags] -- SERVER [ARGS]",
		Short: "Save what a real client says to the sandboxed server",
		Long: "Save what a real client says to the sandboxed server, one seed for each connection.\n" +
			"That server's randomness repeats, so a TLS or SSH handshake replays to its end.",
		Example: "  statewalk seeds record -o seeds --client 'curl -k https://$HOST:$PORT/' -- ./server",
	}
	var o record.Options
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.Output, "output", "o", "", "save the seeds in `DIR`")
	flags.StringArrayVar(&o.Clients, "client", nil, "run the shell `COMMAND`, with $HOST and $PORT or $SOCKET set (repeatable; default: wait for clients until Ctrl-C)")
	port := flags.Uint16("listen", 0, "take clients on this loopback `PORT` (default: the server's own, if it is free)")
	server := addServerFlags(cmd, secrets, "1000", string(schemas.ResetCold))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		o.Server, err = server.alone(cmd, args)
		if err != nil {
			return err
		}
		if o.Output == "" {
			return errors.New("no folder for the seeds: name one with -o")
		}
		o.Port, o.Server.Notify = int(*port), console.New(os.Stderr).Notify
		return failed(record.Run(cmd.Context(), o, os.Stdout))
	}
	return []*cobra.Command{cmd}
}
