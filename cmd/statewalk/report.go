package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"statewalk/internal/console"
	"statewalk/internal/disk"
	"statewalk/internal/history"
	"statewalk/internal/report"
)

// pageFlags are those that `report` and `ui` share.
type pageFlags struct {
	sweep string
	where *placeFlags
}

func addPageFlags(cmd *cobra.Command, secrets secrets) *pageFlags {
	f := new(pageFlags)
	cmd.Flags().StringVar(&f.sweep, "sweep", "", "give the slider the radii `FROM:TO:STEP`, or with off skip that replay (default: "+
		report.LearnedSweep+", or "+report.PaperSweep+" for the paper's method)")
	f.where = addPlaceFlags(cmd, secrets)
	return f
}

func (f *pageFlags) source(args []string, screen *console.Console) (source report.Source, err error) {
	place, err := f.where.place(strings.Join(args, ""))
	if err != nil {
		return source, err
	}
	if place.Dir == "" && place.Campaign == "" {
		return source, errors.New("no campaign: name its folder, or give --campaign NAME")
	}
	if source.Sweep, err = report.ParseSweep(f.sweep); err != nil {
		return source, fmt.Errorf("--sweep: %w; off skips the sweep", err)
	}
	source.Dir = place.Dir
	source.Read = func(ctx context.Context, work func(*history.History) error) error {
		return f.where.read(ctx, place, screen, func() bool { return true }, work)
	}
	return source, nil
}

func reportCommand(secrets secrets) *cobra.Command {
	cmd := &cobra.Command{
		Use: "report DIR -o FILE.html [flags]", Short: "Write a campaign's web page as one file", Args: cobra.MaximumNArgs(1),
		Example: "  statewalk report out -o report.html\n  statewalk report out -o report.html --sweep off",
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
		page, err := report.Render(cmd.Context(), source, screen)
		switch {
		case err != nil:
		case *output == "-":
			_, err = os.Stdout.Write(page)
		default:
			if err = os.WriteFile(*output, page, 0o666); err == nil {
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
