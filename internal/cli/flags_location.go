package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/archiver"
	"statewalk/internal/campaign"
	"statewalk/internal/cli/console"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/history"
)

// locationFlags say where a command that reads a campaign's history finds it: in a folder, on a cluster or in an archive.
type locationFlags struct {
	archive   *archiveFlag
	cluster   *clusterFlags
	screen    *console.Console
	onCluster bool
}

func (a *app) addLocationFlags(cmd *cobra.Command) *locationFlags {
	flags := new(pflag.FlagSet)
	archive := a.defineArchiveFlag(flags, "use the ClickHouse at `URL` (default: "+archiveVariable+", or the campaign's private one)")
	share(cmd, "Reading an archive", flags)
	return &locationFlags{archive: archive, cluster: a.addClusterFlags(cmd), screen: a.screen}
}

// locate checks the flags against dir, which is the folder on the command line or empty.
func (f *locationFlags) locate(dir string) (at campaign.Location, err error) {
	at.ClickHouse, _, err = f.archive.parse()
	if err != nil {
		return at, err
	}
	at.Dir = dir
	if dir == "" {
		at.Campaign = f.cluster.campaign
	}
	switch {
	case dir != "" || f.cluster.address.URLs != "":
		f.onCluster, err = f.cluster.instead(dir)
	case at.ClickHouse == nil:
		err = errors.New("no campaign: name its folder, a cluster with --nats, or a server with --clickhouse")
	}
	return at, err
}

// read does some work on the history. If a running campaign ends meanwhile, the work is done once more, unless
// repeatable says that it has gone too far for that. A nil repeatable always allows it.
func (f *locationFlags) read(ctx context.Context, at campaign.Location, repeatable func() bool, work func(*history.History) error) error {
	defer f.screen.Clear()
	use := func(log *bus.Log) error {
		at.Log = log
		err := campaign.Read(ctx, at, f.screen.Notify, work)
		if errors.Is(err, history.ErrCampaignEnded) && (repeatable == nil || repeatable()) {
			err = campaign.Read(ctx, at, f.screen.Notify, work)
		}
		if errors.Is(err, archiver.ErrNoServer) {
			err = fmt.Errorf("%w\nInstall one (ClickHouse's own package clickhouse-common-static; on Debian 12: sudo apt install clickhouse-server; "+
				"on Debian 13, in statewalk's source: scripts/get-clickhouse ~/.local/bin), "+
				"or name a running one with --clickhouse URL.\nNothing is lost meanwhile: the archive is filled from the campaign's log when you run this again", err)
		}
		return err
	}
	if f.onCluster {
		return f.cluster.open(ctx, use)
	}
	return failed(use(nil))
}

// askForName is the error for an archive that was given without the name of a campaign. It lists the names.
func askForName(ctx context.Context, h *history.History, request string) error {
	names, err := h.Campaigns(ctx)
	return cmp.Or(err, fmt.Errorf("%s: %s", request, cmp.Or(strings.Join(names, ", "), "it has none")))
}

// An archiveFlag is --clickhouse. It takes any text, since the error of a flag would quote it, password and all.
type archiveFlag struct{ flag, variable string }

func (a *app) defineArchiveFlag(flags *pflag.FlagSet, usage string) *archiveFlag {
	f := &archiveFlag{variable: a.secrets[archiveVariable]}
	flags.StringVar(&f.flag, "clickhouse", "", usage)
	Variable.put(flags, "clickhouse")
	return f
}

// parse returns no address for a private archive.
func (f *archiveFlag) parse() (address *archiver.Address, off bool, err error) {
	text, source := f.flag, "--clickhouse"
	if text == "" {
		text, source = f.variable, archiveVariable
	}
	if text == "" || text == "off" {
		return nil, text == "off", nil
	}
	address, err = archiver.ParseURL(text)
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", source, err)
	}
	return address, false, nil
}
