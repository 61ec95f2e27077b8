package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/spf13/cobra"

	"statewalk/internal/campaign"
	"statewalk/internal/console"
	"statewalk/internal/disk"
	"statewalk/schemas"
)

func addCampaignFlags(cmd *cobra.Command, archive *archiveFlag) *campaign.Options {
	o := &campaign.Options{
		Tool:     version(),
		Settings: schemas.Settings{StateSelection: schemas.SelectFavoured, InputSelection: schemas.SelectFavoured},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().DurationVar(&o.Duration, "time", 0, "stop after this long, as in 90s or 10m (default: at Ctrl-C)")
	cmd.Flags().Uint64Var(&o.Settings.RandomSeed, "seed", 0, "seed `N` for the fuzzer's own choices (default: a random one)")
	archive.add(cmd, "archive in the ClickHouse at `URL`, or off (default: a private one, if a server is installed)")
	cmd.Flags().Var(nameFlag{&o.Name}, "name", "the campaign's `NAME` in SQL (default: the folder's, and a random suffix)")
	cmd.Flags().Var(budgetFlag{&o.Settings.DiskBudget}, "disk-budget",
		"`SIZE` that the campaign's folder may take (default: the last session's, or "+disk.DefaultBudget.String()+")")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if o.Duration < 0 {
			return errors.New("--time must not be negative")
		}
		o.ClickHouse, o.NoArchive, err = archive.parse()
		return err
	}
	return o
}

func fuzz(cmd *cobra.Command, o campaign.Options) error {
	if !cmd.Flags().Changed("seed") {
		o.Settings.RandomSeed = uint64(rand.Uint32())
	}
	screen := console.New(os.Stderr)
	o.Notify, o.Progress = screen.Notify, screen.Progress
	outcome, err := campaign.Run(cmd.Context(), o)
	screen.Clear()
	if err != nil {
		return failed(err)
	}
	return failed(outcome.WriteSummary(os.Stdout, o))
}

func fuzzCommand(archive *archiveFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fuzz -i SEEDS -o DIR [flags] -- SERVER [ARGS]",
		Short:   "Fuzz a server; the same DIR again resumes",
		Example: "  statewalk fuzz -i seeds -o out -x ftp.dict --time 10m -- ./server --config server.conf",
	}
	var seeds, output, dictionary, trace string
	var workers int
	flags := cmd.Flags()
	flags.StringVarP(&seeds, "input", "i", "", "folder of `SEEDS`, or one seed; optional when resuming")
	flags.StringVarP(&output, "output", "o", "", "the campaign's folder `DIR`")
	flags.StringVarP(&dictionary, "dictionary", "x", "", "AFL dictionary: `FILE`[@level], or a folder of tokens")
	o := addCampaignFlags(cmd, archive)
	server := addServerFlags(cmd, "calibrated from the seeds", "auto")
	flags.VarP(selectionFlag{&o.Settings.StateSelection}, "state-selection", "q", "choose states by random, round-robin or favoured")
	flags.VarP(selectionFlag{&o.Settings.InputSelection}, "input-selection", "s", "choose inputs by random, round-robin or favoured")
	flags.BoolVarP(&o.Settings.SkipDeterministic, "skip-deterministic", "d", false, "use only stacked mutations")
	flags.StringVar(&trace, "trace", "sample", "`WHICH` executions get snapshots: sample or all")
	flags.Var(nameFlag{&o.Adopt}, "adopt", "resume with the states and the ε of the replay `NAME`")
	flags.IntVar(&workers, "workers", 1, "executors on this machine; the limit is 1")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if args, o.Server, err = server.split(cmd, args); err != nil {
			return err
		}
		switch {
		case len(args) > 0:
			return fmt.Errorf("unexpected argument %q before --", args[0])
		case output == "":
			return errors.New("no campaign folder: name one with -o")
		case trace != "sample" && trace != "all":
			return fmt.Errorf("--trace takes sample or all, not %q", trace)
		case workers != 1:
			return errors.New("a campaign has one worker; to use more cores, run one campaign on each")
		}
		// AFL's way to say "resume".
		if seeds != "-" {
			o.Seeds = seeds
		}
		o.Output, o.Dictionary, o.Settings.TraceAll = output, dictionary, trace == "all"
		return fuzz(cmd, *o)
	}
	return cmd
}
