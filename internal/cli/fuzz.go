package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/campaign"
	"statewalk/internal/campaign/known"
	"statewalk/internal/cli/console"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/schemas"
)

// addSessionFlags adds those of every command that opens a session.
func addSessionFlags(cmd *cobra.Command, until, budgeted string) *campaign.Options {
	o := &campaign.Options{
		Tool:     version(),
		Settings: schemas.Settings{StateSelection: schemas.SelectFavoured, InputSelection: schemas.SelectFavoured},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().DurationVar(&o.Duration, "time", 0, "stop after this long, as in 90s or 10m (default: at "+until+")")
	cmd.Flags().Uint64Var(&o.Settings.RandomSeed, "seed", 0, "seed `N` for the fuzzer's own choices (default: a random one)")
	cmd.Flags().Var(budgetFlag{&o.Settings.DiskBudget}, "disk-budget",
		"`SIZE` that "+budgeted+" may take (default: the last session's, or "+disk.DefaultBudget.String()+")")
	before(cmd, func() error {
		if !cmd.Flags().Changed("seed") {
			o.Settings.RandomSeed = uint64(rand.Uint32())
		}
		if o.Duration < 0 {
			return errors.New("--time must not be negative")
		}
		return nil
	})
	return o
}

// addLocalFlags is addSessionFlags for a session on this machine.
func addLocalFlags(cmd *cobra.Command, secrets secrets) *campaign.Options {
	o := addSessionFlags(cmd, "Ctrl-C", "the campaign's folder")
	workers := addWorkersFlag(cmd)
	archive := addArchiveFlag(cmd, secrets, "archive in the ClickHouse at `URL`, or off (default: a private one, if a server is installed)")
	cmd.Flags().Var(nameFlag{&o.Name}, "name", "the campaign's `NAME` in SQL (default: the folder's, and a random suffix)")
	before(cmd, func() (err error) {
		o.Workers, err = workers.count(cmd)
		if err == nil {
			o.ClickHouse, o.NoArchive, err = archive.parse()
		}
		return err
	})
	return o
}

// addFuzzingFlags adds what is fuzzed, and how. The function that it returns completes the options.
func addFuzzingFlags(cmd *cobra.Command, secrets secrets, o *campaign.Options) (*serverFlags, func(args []string) error) {
	var trace string
	var without []string
	flags := cmd.Flags()
	flags.StringVarP(&o.Seeds, "input", "i", "", "folder of `SEEDS`, or one seed; optional when resuming")
	addReadingFlags(cmd, &o.Reading)
	flags.StringVarP(&o.Dictionary, "dictionary", "x", "", "AFL dictionary: `FILE`[@level], or a folder of tokens")
	server := addServerFlags(cmd, secrets, "calibrated from the seeds", "auto")
	flags.VarP(selectionFlag{&o.Settings.StateSelection}, "state-selection", "q", "choose states by random, round-robin or favoured")
	flags.VarP(selectionFlag{&o.Settings.InputSelection}, "input-selection", "s", "choose inputs by random, round-robin or favoured")
	flags.BoolVarP(&o.Settings.SkipDeterministic, "skip-deterministic", "d", false, "use only stacked mutations")
	flags.StringSliceVar(&without, "without", nil, "turn off `TECHNIQUES`: "+strings.Join(techniques(), ", "))
	flags.StringVar(&trace, "trace", "sample", "`WHICH` executions get snapshots: sample or all")
	flags.Var(methodFlag{&o.Settings.Method}, "inference", "infer states by the `METHOD` learned or paper (default: the campaign's, or learned)")
	flags.Var(nameFlag{&o.Adopt}, "adopt", "resume with the states and the ε of the replay `NAME`")
	return server, func(args []string) (err error) {
		o.Server, err = server.alone(cmd, args)
		if err != nil {
			return err
		}
		if trace != "sample" && trace != "all" {
			return fmt.Errorf("--trace takes sample or all, not %q", trace)
		}
		for _, name := range without {
			bit := slices.Index(schemas.TechniqueNames(), strings.TrimSpace(name))
			if bit < 0 {
				return fmt.Errorf("--without does not know %q: use %s", name, strings.Join(techniques(), ", "))
			}
			o.Settings.Without |= 1 << bit
		}
		// AFL's way to say "resume".
		if o.Seeds == "-" {
			o.Seeds = ""
		}
		o.Settings.TraceAll = trace == "all"
		return nil
	}
}

func fuzz(cmd *cobra.Command, o campaign.Options) error {
	screen := console.New(os.Stderr)
	live := screen.Live(cmd.Context())
	o.Notify, o.Watch = screen.Notify, live.Show
	outcome, err := campaign.Run(cmd.Context(), o)
	live.Close()
	if err != nil {
		return failed(err)
	}
	return failed(outcome.WriteSummary(os.Stdout, o))
}

func fuzzCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fuzz -i SEEDS -o DIR [flags] -- SERVER [ARGS]",
		Short:   "Fuzz a server; -o DIR alone resumes",
		Example: "  statewalk fuzz -i seeds -o out -x ftp.dict --time 10m --workers auto -- ./server --config server.conf",
	}
	output := cmd.Flags().StringP("output", "o", "", "the campaign's folder `DIR`")
	var server *serverFlags
	// This step comes first, since the others look at the flags that it sets.
	before(cmd, func() (err error) {
		if cmd.ArgsLenAtDash() < 0 && cmd.Flags().NArg() == 0 && *output != "" && folder.IsCampaign(*output) {
			_, err = server.inheritLast(cmd, *output, console.New(os.Stderr).Notify)
		}
		return err
	})
	o := addLocalFlags(cmd, secrets)
	server, complete := addFuzzingFlags(cmd, secrets, o)
	gate := addGateFlags(cmd)
	cmd.Flags().BoolVar(&o.UntilCrash, "until-crash", false, "stop once the campaign has a crash")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := complete(args); err != nil {
			return err
		}
		o.Output = *output
		if o.Output == "" {
			return errors.New("no campaign folder: name one with -o")
		}
		return gate(o.Output, func(list known.List) error {
			o.Known = list
			return fuzz(cmd, *o)
		})
	}
	return cmd
}

// techniques lists those that --without makes a difference to.
func techniques() []string {
	return slices.DeleteFunc(schemas.TechniqueNames(), func(name string) bool { return name == "rarity" })
}
