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
	"statewalk/internal/log/fold"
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

// clusterFlags name a campaign on a cluster. --nats takes any text, since the error of a flag would quote it, password and all.
type clusterFlags struct {
	address  bus.Address
	campaign string
	set      *pflag.FlagSet
	notify   func(string)
}

func (a *app) addClusterFlags(cmd *cobra.Command) *clusterFlags {
	flags := new(pflag.FlagSet)
	f := &clusterFlags{set: flags, notify: a.screen.Notify}
	flags.StringVar(&f.address.URLs, "nats", "", "the NATS cluster's `URL`s, with commas between them; give one that has a password in "+variableOf("nats"))
	flags.Var(nameFlag(&f.campaign), "campaign", "the campaign's `NAME` (default: "+variableOf("campaign")+")")
	flags.StringVar(&f.address.User, "nats-user", "", "log in to NATS as `USER`")
	flags.StringVar(&f.address.Password, "nats-password-file", "", "`FILE` with that user's password")
	flags.StringVar(&f.address.Credentials, "nats-creds", "", "log in with the JWT and key in `FILE`")
	flags.StringVar(&f.address.NKey, "nats-nkey", "", "log in with the NKey seed in `FILE`")
	flags.StringVar(&f.address.Authority, "nats-ca", "", "require TLS, and trust the authority in `FILE`")
	flags.StringVar(&f.address.Certificate, "nats-cert", "", "show NATS the certificate in `FILE`")
	flags.StringVar(&f.address.Key, "nats-key", "", "`FILE` with that certificate's key")
	share(cmd, "Cluster flags", flags, Variable)
	return f
}

// given reports whether the command line itself has --nats or --campaign.
func (f *clusterFlags) given() bool { return f.set.Changed("nats") || f.set.Changed("campaign") }

// check is for a command that needs a cluster.
func (f *clusterFlags) check() error {
	switch {
	case f.address.URLs == "":
		return errors.New("no cluster: give --nats URL, or set " + variableOf("nats"))
	case f.campaign == "":
		return errors.New("no campaign: give --campaign NAME, or set " + variableOf("campaign"))
	}
	return f.address.Check()
}

// instead reports whether a command that takes a folder is to use the cluster. A folder wins over the environment.
func (f *clusterFlags) instead(dir string) (bool, error) {
	switch {
	case dir != "" && f.given():
		return false, errors.New("give a campaign's folder or --campaign, not both")
	case dir != "":
		return false, nil
	case f.address.URLs == "":
		return false, errors.New("no campaign: name its folder, or give --nats and --campaign")
	}
	return true, f.check()
}

func (f *clusterFlags) connect(work func(*bus.Cluster) error) error {
	cluster, err := bus.Connect(f.address, bus.Client{Name: "statewalk", Notify: f.notify})
	if err != nil {
		return failed(err)
	}
	defer cluster.Close()
	return failed(work(cluster))
}

// open does some work on the campaign's log.
func (f *clusterFlags) open(ctx context.Context, work func(*bus.Log) error) error {
	return f.connect(func(cluster *bus.Cluster) error {
		log, err := cluster.Open(ctx, f.campaign)
		if err != nil {
			return err
		}
		return work(log)
	})
}

// load folds the campaign's log.
func (f *clusterFlags) load(ctx context.Context) (folded *fold.Campaign, err error) {
	err = f.open(ctx, func(log *bus.Log) (err error) {
		folded, err = fold.Load(ctx, log)
		return err
	})
	return folded, err
}
