package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"statewalk/internal/campaign"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/text"
)

func (a *app) submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "submit --nats URL --campaign NAME -i SEEDS [flags] -- SERVER [ARGS]",
		Short:   "Start a campaign on a cluster; the same NAME again resumes",
		Long:    "It runs the server for a moment, to learn its build and to calibrate it. The services do the fuzzing.",
		Example: "  statewalk submit --nats nats://localhost --campaign ftp -i seeds -x ftp.dict -- ./server --config server.conf",
	}
	replicas := cmd.Flags().Int("replicas", 0, "keep `N` copies of a new campaign's streams (default: 3, or 1 on a single server)")
	lease := cmd.Flags().Duration("lease", 0,
		"how long a service may be silent before its work goes to another (default: the last session's, or "+campaign.DefaultLease.String()+")")
	cluster := a.addClusterFlags(cmd)
	Setting.putAll(cmd.Flags())
	o := addSessionFlags(cmd)
	_, complete := a.addFuzzingFlags(cmd, o)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch err := cmp.Or(complete(), cluster.check()); {
		case err != nil:
			return err
		case cmd.Flags().Changed("replicas") && (*replicas < 1 || *replicas > 5):
			return errors.New("--replicas takes 1 to 5")
		case cmd.Flags().Changed("lease") && (*lease < bus.MinLease || *lease > time.Hour):
			return errors.New("--lease takes 1s to 1h")
		}
		o.Name = cluster.campaign
		o.Settings.Lease = *lease
		o.Notify = a.screen.Notify
		o.Server.Hidden = append(o.Server.Hidden, cluster.address.Secrets()...)
		return cluster.connect(func(c *bus.Cluster) error {
			if err := campaign.Submit(cmd.Context(), c, *replicas, *o); err != nil {
				return err
			}
			_, err := fmt.Printf("%s is submitted. It runs wherever a scheduler, an analyzer and an executor have joined; see `statewalk status`.\n", o.Name)
			return err
		})
	}
	return cmd
}

func (a *app) stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop --nats URL --campaign NAME", Short: "Stop a campaign on a cluster; its services wait for it to be submitted again", Args: cobra.NoArgs,
	}
	cluster := a.addClusterFlags(cmd)
	before(cmd, cluster.check)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		return cluster.open(ctx, func(log *bus.Log) error {
			if err := campaign.Stop(ctx, log, a.screen.Notify); err != nil {
				return err
			}
			folded, err := fold.Load(ctx, log)
			if err == nil {
				_, err = fmt.Printf("%s is stopped: %s\n", cluster.campaign, folded.Status(false, nil).Progress())
			}
			return err
		})
	}
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export --nats URL --campaign NAME -o DIR", Short: "Write the corpus, findings and figures of a campaign on a cluster into a folder", Args: cobra.NoArgs,
	}
	output := cmd.Flags().StringP("output", "o", "", "a new folder `DIR`, or an earlier export to bring up to date")
	cluster := a.addClusterFlags(cmd)
	before(cmd, cluster.check)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output == "" {
			return errors.New("no folder: name one with -o")
		}
		return cluster.open(cmd.Context(), func(log *bus.Log) error {
			folded, now, err := fold.Survey(cmd.Context(), log)
			if err == nil {
				err = folder.Export(*output, folded, now)
			}
			if err == nil {
				_, err = fmt.Printf("%s has corpus: %d, crashes: %d, hangs: %d\n", text.Escape([]byte(*output)), now.Corpus, now.Crashes, now.Hangs)
			}
			return err
		})
	}
	return cmd
}
