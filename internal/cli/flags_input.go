package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/seeds"
	"statewalk/internal/seeds/pcap"
)

// addInputFlags adds those of every command that reads inputs.
func addInputFlags(cmd *cobra.Command, o *seeds.Options) {
	flags := new(pflag.FlagSet)
	flags.Var(&o.Delimiter, "delimiter", "split bare files after `BYTES`, as in '\\r\\n\\r\\n'; none splits nothing, lines splits text")
	flags.VarP(&o.Protocol, "protocol", "P", "without --delimiter, split bare files as AFLNet does for the protocol `NAME`: "+strings.Join(seeds.Protocols(), ", "))
	flags.Var(portFlag(&o.Capture.Only), "capture-port", "the server's port `P` in captures (default: that of -N, or the one that a capture shows)")
	share(cmd, "Input flags", flags, Setting)
	before(cmd, func() error {
		// A delimiter goes before a protocol, unless only the protocol was typed.
		if delimiter := flags.Lookup("delimiter"); isTyped(delimiter) || delimiter.Changed && !isTyped(flags.Lookup("protocol")) {
			o.Protocol = ""
		}
		if address := cmd.Flags().Lookup("address"); address != nil {
			o.Capture.Prefer = serviceAt(address.Value.String())
		}
		return nil
	})
}

// serviceAt returns the protocol and port of an address, or zero if it has no port. Refusing a bad address is left to the executor.
func serviceAt(address string) pcap.Service {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(address), "://")
	service, _ := pcap.ParseService(scheme + "/" + rest[strings.LastIndexAny(rest, "/:")+1:])
	return service
}

// portFlag takes a server's port in a capture, as in 21 or udp/53.
func portFlag(port *pcap.Service) pflag.Value {
	return parsedFlag[pcap.Service]{port, "P", pcap.ParseService}
}
