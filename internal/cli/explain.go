package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/archiver"
	"statewalk/internal/cli/console"
	"statewalk/internal/explain"
	"statewalk/internal/folder"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/fold"
	"statewalk/internal/text"
	"statewalk/schemas"
)

// explainFlags are those of `statewalk explain`.
type explainFlags struct {
	asJSON    bool
	inference string
	cluster   *clusterFlags
}

func explainCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain DIR [STATE [STATE]] [flags]", Short: "Say what a campaign's states mean, and how to reach them",
		Example: "  statewalk explain out      list the states, and the places that hold state\n" +
			"  statewalk explain out 3    the values in state 3, and the shortest input that reaches it\n" +
			"  statewalk explain out 1 3  what differs between the two",
		Args: cobra.MaximumNArgs(3),
	}
	f := &explainFlags{inference: archiver.LiveInference}
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print one JSON object")
	cmd.Flags().Var(nameFlag{&f.inference}, "inference", "explain the states of the stored replay `NAME`")
	f.cluster = addClusterFlags(cmd, secrets)
	cmd.RunE = f.run
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	dir, states, err := f.split(args)
	if err != nil {
		return err
	}
	onCluster, err := f.cluster.instead(dir)
	if err != nil {
		return err
	}
	if strings.HasPrefix(f.inference, archiver.EarlierPrefix) {
		return errors.New("--inference takes live or a stored replay; `statewalk sql` has the earlier ones, in the view state_values")
	}
	machine, err := f.load(cmd.Context(), dir, onCluster)
	if err != nil {
		return failed(err)
	}
	// A cluster's files are named as in an export.
	queue, _ := folder.Corpus(dir)
	answer, err := machine.Answer(queue, states...)
	switch {
	case err != nil:
		return failed(err)
	case f.asJSON:
		return failed(text.WriteJSON(os.Stdout, answer))
	}
	return failed(answer.Show(os.Stdout))
}

// split takes the first argument for a folder, unless it can be a state of a campaign on a cluster.
func (f *explainFlags) split(args []string) (dir string, states []schemas.StateID, err error) {
	if len(args) > 0 {
		_, notState := parseState(args[0])
		if notState != nil || len(args) > 2 || !f.cluster.given && (f.cluster.address.URLs == "" || folder.IsCampaign(args[0])) {
			dir, args = args[0], args[1:]
		}
	}
	for _, arg := range args {
		state, err := parseState(arg)
		if err != nil {
			return "", nil, err
		}
		states = append(states, state)
	}
	return dir, states, nil
}

func parseState(arg string) (schemas.StateID, error) {
	id, err := strconv.ParseUint(arg, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not the number of a state; explain lists them if you name none", arg)
	}
	return schemas.StateID(id), nil
}

func (f *explainFlags) load(ctx context.Context, dir string, onCluster bool) (machine *explain.Machine, err error) {
	var t *fold.Campaign
	notify, replays := console.New(os.Stderr).Notify, folder.ReplaysOf(dir)
	if onCluster {
		replays = folder.ReplaysNamed(f.cluster.campaign)
		err = f.cluster.open(ctx, notify, func(log *bus.Log) (err error) {
			t, err = fold.Load(ctx, log)
			return err
		})
	} else {
		t, err = folder.ReadTally(ctx, dir, notify)
	}
	switch {
	case err != nil:
		return nil, err
	case f.inference != archiver.LiveInference:
		return replays.Machine(f.inference, t)
	case t.Remapping():
		notify("warning: the campaign has learned more and has not run all of its corpus again yet, so states and inputs may be missing")
	}
	return explain.Of(t), nil
}
