package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/cli/console"
	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/history"
	"statewalk/internal/ui"
)

const pageSources = "The campaign is in the folder DIR, or has the NAME on the cluster of --nats or in the archive of --clickhouse."

// pageFlags are those that `report` and `ui` share.
type pageFlags struct {
	cmd   *cobra.Command
	sweep string
	where *placeFlags
}

func addPageFlags(cmd *cobra.Command, secrets secrets) *pageFlags {
	f := &pageFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.sweep, "sweep", "", "give the slider the radii `FROM:TO:STEP`, or with off skip that replay (default: "+
		ui.LearnedSweep+", or "+ui.PaperSweep+" for the paper's method)")
	f.where = addPlaceFlags(cmd, secrets)
	return f
}

// isName tells a campaign's name from its folder. --clickhouse also goes with a folder, whose evicted executions it has.
func (f *pageFlags) isName(argument string) bool {
	flags := f.cmd.Flags()
	if argument == "" || flags.Changed("campaign") || folder.CheckName(argument) != nil {
		return false
	}
	archive, _, _ := f.where.archive.parse() // place reports a bad address.
	_, err := os.Stat(argument)
	return flags.Changed("nats") || errors.Is(err, fs.ErrNotExist) && (archive != nil || f.where.cluster.address.URLs != "")
}

func (f *pageFlags) source(args []string, screen *console.Console) (source ui.Source, err error) {
	dir := strings.Join(args, "")
	if f.isName(dir) {
		f.where.cluster.campaign, dir = dir, ""
	}
	place, err := f.where.place(dir)
	if err != nil {
		return source, err
	}
	source.Sweep, err = ui.ParseSweep(f.sweep)
	if err != nil {
		return source, fmt.Errorf("--sweep: %w; off skips the sweep", err)
	}
	source.Dir = place.Dir
	source.Read = func(ctx context.Context, work func(*history.History) error) error {
		return f.where.read(ctx, place, screen, func() bool { return true }, func(h *history.History) error {
			if h.Name != "" {
				return work(h)
			}
			names, err := h.Campaigns(ctx)
			return cmp.Or(err, fmt.Errorf("no campaign: name a folder, or one of the archive's campaigns: %s", cmp.Or(strings.Join(names, ", "), "it has none")))
		})
	}
	return source, nil
}

func reportCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use: "report DIR|NAME -o FILE.html [flags]", Short: "Write a campaign's web page as one file", Args: cobra.MaximumNArgs(1),
		Long: "Write a campaign's web page as one file.\n" + pageSources,
		Example: "  statewalk report out -o report.html\n  statewalk report out -o report.html --sweep off\n" +
			"  statewalk report --clickhouse clickhouse://host main -o report.html",
	}
	output := cmd.Flags().StringP("output", "o", "", "write the page to `FILE`, or with - to the standard output")
	flags := addPageFlags(cmd, secrets)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		screen := console.New(os.Stderr)
		source, err := flags.source(args, screen)
		if err != nil {
			return err
		}
		if *output == "" {
			return errors.New("no file to write: give -o FILE.html")
		}
		// The sweep may take minutes.
		if err := checkOutput(*output); err != nil {
			return failed(fmt.Errorf("cannot write the report: %w", err))
		}
		page, err := ui.Render(cmd.Context(), source, screen)
		switch {
		case err != nil:
		case *output == "-":
			_, err = os.Stdout.Write(page)
		default:
			err = os.WriteFile(*output, page, 0o666)
			if err == nil {
				screen.Notify(fmt.Sprintf("wrote %s, %v", *output, disk.Size(len(page))))
			}
		}
		return failed(err)
	}
	return cmd
}

func checkOutput(path string) error {
	if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file", path)
	}
	_, err := os.Stat(filepath.Dir(path))
	return err
}
