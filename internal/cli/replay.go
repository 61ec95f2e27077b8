package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/analyzer"
	"statewalk/archiver"
	"statewalk/internal/cli/console"
	"statewalk/internal/folder"
	"statewalk/internal/log/history"
	"statewalk/internal/text"
	"statewalk/internal/tool/replay"
)

// A replayRequest has epsilons for a sweep, a name for one new inference, and neither to check the live one.
type replayRequest struct {
	epsilons []int
	epsilon  int
	name     string
	method   string
	asJSON   bool
	screen   *console.Console
}

func replayCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DIR [--epsilon N | --sweep FROM:TO:STEP] [flags]",
		Short: "Infer a campaign's states again from its snapshots, without the server",
		Example: "  statewalk replay out                  check the campaign's own states\n" +
			"  statewalk replay out --sweep 0:100:5  compare radii\n" +
			"  statewalk replay out --epsilon 20     store the inference epsilon-20, for sql and fuzz --adopt",
		Args: cobra.MaximumNArgs(1),
	}
	var r replayRequest
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&r.epsilon, "epsilon", 0, "infer with the fixed radius `N`, and store the result")
	flags.Var(methodFlag{&r.method}, "inference", "infer by the `METHOD` paper, or learned afresh from the whole log (default: as the campaign does)")
	flags.Var(nameFlag{&r.name}, "name", "the stored inference's `NAME` (default: epsilon-N, or METHOD-N)")
	sweep := flags.String("sweep", "", "compare the radii `FROM:TO:STEP`, and recommend one")
	flags.BoolVar(&r.asJSON, "json", false, "print one JSON object")
	where := addPlaceFlags(cmd, secrets)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		place, err := where.place(strings.Join(args, ""))
		switch {
		case err != nil:
			return err
		case flags.Changed("epsilon") && flags.Changed("sweep"):
			return errors.New("give --epsilon or --sweep, not both")
		case r.epsilon < 0 || r.epsilon > replay.MaxEpsilon:
			return fmt.Errorf("--epsilon takes 0 to %d", replay.MaxEpsilon)
		case r.name == archiver.LiveInference || strings.HasPrefix(r.name, archiver.EarlierPrefix):
			return fmt.Errorf("the name %s is kept for the campaign's own inferences", r.name)
		case flags.Changed("epsilon") || r.method != "" && !flags.Changed("sweep"):
			if !flags.Changed("epsilon") {
				r.epsilon = analyzer.LeastEpsilon
			}
			r.name = cmp.Or(r.name, fmt.Sprint(cmp.Or(r.method, "epsilon"), "-", r.epsilon))
		case r.name != "":
			return errors.New("--name needs --epsilon or --inference: nothing else is stored")
		case flags.Changed("sweep"):
			r.epsilons, err = replay.ParseSweep(*sweep)
			if err != nil {
				return fmt.Errorf("--sweep: %w", err)
			}
		}
		r.screen = console.New(os.Stderr)
		return where.read(cmd.Context(), place, r.screen, func() bool { return true }, func(h *history.History) error { return r.run(cmd.Context(), h) })
	}
	return cmd
}

func (r *replayRequest) run(ctx context.Context, h *history.History) error {
	if h.Name == "" {
		names, err := h.Campaigns(ctx)
		return cmp.Or(err, fmt.Errorf("name a folder, or one of the archive's campaigns with --campaign: %s", cmp.Or(strings.Join(names, ", "), "it has none")))
	}
	source := replay.Source{Log: h, Method: r.method, Progress: r.screen.Meter("replaying"), Damaged: history.WarnDamaged(r.screen.Notify)}
	switch {
	case r.epsilons != nil:
		sweep, err := source.Sweep(ctx, r.epsilons)
		return show(r, sweep, err, fmt.Sprintf("To store that inference, replay with %s--epsilon %d\n", r.methodFlag(), sweep.Epsilon))
	case r.name == "":
		summary, err := source.Verify(ctx)
		return show(r, summary, err, "")
	}
	replays, next := h.Replays(), ""
	if h.Log != nil || h.Dir != "" {
		next = "To fuzz on with it, resume the campaign with --adopt " + r.name + "\n"
	}
	summary, err := source.Infer(ctx, r.epsilon, replays, r.name)
	// Others may query a shared archive by themselves. `sql` fills a private one.
	if err == nil && h.ClickHouse != nil {
		r.share(ctx, h, replays)
	}
	return show(r, summary, err, next)
}

func (r *replayRequest) methodFlag() string {
	if r.method == "" {
		return ""
	}
	return "--inference " + r.method + " "
}

func (r *replayRequest) share(ctx context.Context, h *history.History, replays folder.Replays) {
	_, err := h.Update(ctx, r.screen.Notify, r.screen.Meter("archiving"))
	if err == nil && h.Dir == "" && h.Log == nil {
		err = h.CatchUpReplays(ctx, replays, r.screen.Notify)
	}
	if err != nil {
		r.screen.Notify("warning: the result is in its folder, and not in the archive yet: " + err.Error())
	}
}

func show[T interface{ Show(io.Writer) error }](r *replayRequest, result T, err error, next string) error {
	r.screen.Clear()
	switch {
	case err != nil:
		return err
	case r.asJSON:
		return text.WriteJSON(os.Stdout, result)
	}
	if err := result.Show(os.Stdout); err != nil {
		return err
	}
	_, err = io.WriteString(os.Stdout, next)
	return err
}
