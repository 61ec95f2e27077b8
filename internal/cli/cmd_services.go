package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/campaign/service"
)

// addServiceFlags adds those of every service, and returns the options that they come to. It gives a variable to each
// flag that the command has by then, so it comes last.
func (a *app) addServiceFlags(cmd *cobra.Command) *service.Options {
	cmd.Long = "It waits for the cluster and the campaign, and runs until SIGTERM.\n" +
		"Each flag has a variable, as --log-level has " + variableOf("log-level") + "."
	o := &service.Options{Tool: version()}
	cluster := a.addClusterFlags(cmd)
	Setting.putAll(cluster.set)
	flags := new(pflag.FlagSet)
	listen := flags.String("listen", "0", "serve /metrics, /healthz and /readyz on this `PORT` of loopback, at HOST:PORT, or off; 0 is any free port")
	format := flags.String("log-format", "json", "write the log `AS` json or text")
	level := flags.String("log-level", "info", "log from this `LEVEL` on: debug, info, warn or error")
	flags.DurationVar(&o.Drain, "drain-timeout", 20*time.Second, "how long to go on after SIGTERM, if the cluster is slow to take the last results")
	choices.put(flags, "listen", "off")
	choices.put(flags, "log-format", "json", "text")
	choices.put(flags, "log-level", "debug", "info", "warn", "error")
	share(cmd, "Service flags", flags, Setting)
	Variable.putAll(cmd.Flags())
	before(cmd, cluster.check)
	before(cmd, func() (err error) {
		o.Listen, err = service.ParseListen(*listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		if o.Drain < 0 {
			return errors.New("--drain-timeout must not be negative")
		}
		o.NATS, o.Campaign = cluster.address, cluster.campaign
		o.Logger, err = service.NewLogger(os.Stderr, *format, *level)
		return err
	})
	return o
}

func (a *app) executorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "executor --nats URL --campaign NAME [flags] -- SERVER [ARGS]",
		Short: "Run a campaign's jobs against this copy of its server",
	}
	workers := addWorkersFlag(cmd)
	server := a.addServerFlags(cmd, "the campaign's", "auto")
	o := a.addServiceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := server.alone(cmd)
		if err != nil {
			return err
		}
		count, err := workers.count(cmd)
		if err != nil {
			return err
		}
		return failed(service.Executor(cmd.Context(), *o, options, count))
	}
	return cmd
}

// serviceCommand is that of a service which has no flags of its own.
func (a *app) serviceCommand(name, short string, serve func(context.Context, service.Options) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " --nats URL --campaign NAME", Short: short, Args: cobra.NoArgs}
	o := a.addServiceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return failed(serve(cmd.Context(), *o)) }
	return cmd
}

func (a *app) archiverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archiver --nats URL --campaign NAME --clickhouse URL",
		Short: "Copy a campaign's log into ClickHouse, and keep it within its budget",
		Args:  cobra.NoArgs,
	}
	archive := a.defineArchiveFlag(cmd.Flags(), "archive in the ClickHouse at `URL` (default: "+archiveVariable+")")
	o := a.addServiceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		address, _, err := archive.parse()
		if address == nil {
			return cmp.Or(err, errors.New("no archive: give --clickhouse URL, or set "+archiveVariable))
		}
		return failed(service.Archiver(cmd.Context(), *o, address))
	}
	return cmd
}
