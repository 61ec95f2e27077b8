package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
)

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
