package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"statewalk/internal/campaign/service"
)

// serviceCommand returns a command with the flags of every service, and the options that they come to.
func serviceCommand(secrets secrets, use, short string) (*cobra.Command, *service.Options) {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		Long: short + ".\nIt waits for the cluster and the campaign, and runs until SIGTERM.\n" +
			"Each flag has a variable, as --log-level has " + variableOf("log-level") + ".",
	}
	o, cluster := &service.Options{Tool: version()}, addClusterFlags(cmd, secrets)
	flags := cmd.Flags()
	listen := flags.String("listen", "0", "serve /metrics, /healthz and /readyz on this `PORT` of loopback, at HOST:PORT, or off; 0 is any free port")
	format := flags.String("log-format", "json", "write the log `AS` json or text")
	level := flags.String("log-level", "info", "log from this `LEVEL` on: debug, info, warn or error")
	flags.DurationVar(&o.Drain, "drain-timeout", 20*time.Second, "how long to go on after SIGTERM, if the cluster is slow to take the last results")
	before(cmd, func() (err error) {
		if err := cmp.Or(secrets.fill(flags), cluster.check()); err != nil {
			return err
		}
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
	return cmd, o
}

func executorCommand(secrets secrets) *cobra.Command {
	cmd, o := serviceCommand(secrets, "executor --nats URL --campaign NAME [flags] -- SERVER [ARGS]", "Run a campaign's jobs against this copy of its server")
	workers := addWorkersFlag(cmd)
	server := addServerFlags(cmd, secrets, "the campaign's", "auto")
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := server.alone(cmd, args)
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

func analyzerCommand(secrets secrets) *cobra.Command {
	cmd, o := serviceCommand(secrets, "analyzer --nats URL --campaign NAME", "Give a campaign's executions their states")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return failed(service.Analyzer(cmd.Context(), *o)) }
	return cmd
}

func schedulerCommand(secrets secrets) *cobra.Command {
	cmd, o := serviceCommand(secrets, "scheduler --nats URL --campaign NAME", "Emit a campaign's jobs, or stand by for the scheduler that does")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return failed(service.Scheduler(cmd.Context(), *o)) }
	return cmd
}

func archiverCommand(secrets secrets) *cobra.Command {
	cmd, o := serviceCommand(secrets, "archiver --nats URL --campaign NAME --clickhouse URL", "Copy a campaign's log into ClickHouse, and keep it within its budget")
	archive := addArchiveFlag(cmd, secrets, "archive in the ClickHouse at `URL`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		address, _, err := archive.parse()
		if address == nil {
			return cmp.Or(err, errors.New("no archive: give --clickhouse URL, or set "+archiveVariable))
		}
		return failed(service.Archiver(cmd.Context(), *o, address))
	}
	return cmd
}
