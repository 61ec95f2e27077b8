package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/console"
	"statewalk/internal/seeds"
	"statewalk/internal/seeds/pcap"
)

func seedCommands(secrets secrets) []*cobra.Command {
	cmd := &cobra.Command{
		Use: "seeds", Short: "Make seeds from packet captures, or from a real client",
		// Cobra refuses an unknown subcommand only of a command that can run.
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(importCommand())
	cmd.AddCommand(recordCommands(secrets)...)
	return []*cobra.Command{cmd}
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import CAPTURE... -o DIR [--port P]",
		Short: "Write a seed for each connection in packet captures",
		Long: "Write a seed for each connection in packet captures.\n" +
			"A CAPTURE is a pcap or pcapng file, gzipped or not, or a folder of them. A message is what\n" +
			"the client sent between two replies, or one UDP datagram. No file in DIR is replaced.",
		Example: "  tcpdump -i lo -w login.pcap port 2200\n  statewalk seeds import login.pcap -o seeds",
	}
	im := seeds.Import{Out: os.Stdout}
	cmd.Flags().StringVarP(&im.Dir, "output", "o", "", "the folder `DIR` for the seeds")
	cmd.Flags().Var(portFlag{&im.Port}, "port", "the server's port `P`, as in 21 or udp/53 (default: the one that the capture shows)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return errors.New("no capture: name a pcap or pcapng file")
		case im.Dir == "":
			return errors.New("no folder for the seeds: name one with -o")
		}
		im.Notify = console.New(os.Stderr).Notify
		return failed(im.Run(cmd.Context(), args))
	}
	return cmd
}

// addReadingFlags adds those of every command that reads inputs.
func addReadingFlags(cmd *cobra.Command, o *seeds.Options) {
	cmd.Flags().Var(&o.Delimiter, "delimiter", "split bare files after `BYTES`, as in '\\r\\n\\r\\n'; none splits nothing, lines splits text")
	cmd.Flags().VarP(&o.Protocol, "protocol", "P", "split bare files as AFLNet does for the protocol `NAME`, as in RTSP; --delimiter goes first")
	cmd.Flags().Var(portFlag{&o.Capture.Only}, "capture-port", "the server's port `P` in captures (default: that of -N, or the one that a capture shows)")
	before(cmd, func() error {
		// A delimiter goes before a protocol, unless only the protocol was typed.
		if cmd.Flags().Changed("delimiter") && (isTyped(cmd, "delimiter") || !isTyped(cmd, "protocol")) {
			o.Protocol = ""
		}
		if address := cmd.Flags().Lookup("address"); address != nil {
			o.Capture.Prefer = serviceAt(address.Value.String())
		}
		return nil
	})
}

func isTyped(cmd *cobra.Command, name string) bool {
	flag := cmd.Flags().Lookup(name)
	_, isSetting := flag.Annotations[fromFile]
	return flag.Changed && !isSetting
}

// serviceAt is zero for an address without a port. Refusing a bad one is left to the executor.
func serviceAt(address string) pcap.Service {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	service, _ := pcap.ParseService(scheme + "/" + rest[strings.LastIndexAny(rest, "/:")+1:])
	return service
}

type portFlag struct{ value *pcap.Service }

func (f portFlag) String() string { return f.value.String() }

func (portFlag) Type() string { return "P" }

func (f portFlag) Set(text string) (err error) {
	*f.value, err = pcap.ParseService(text)
	return err
}
