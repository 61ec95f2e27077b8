package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"statewalk/archiver"
	"statewalk/internal/console"
	"statewalk/internal/history"
)

const archiveVariable = "STATEWALK_CLICKHOUSE"

// An archiveFlag is --clickhouse. It takes any text, since the error of a flag would quote it, password and all.
type archiveFlag struct{ flag, variable string }

// takeArchiveVariable removes it from the environment, which a fuzzed server inherits and may reveal.
func takeArchiveVariable() *archiveFlag {
	defer os.Unsetenv(archiveVariable)
	return &archiveFlag{variable: os.Getenv(archiveVariable)}
}

func (f *archiveFlag) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.flag, "clickhouse", "", usage+"; also "+archiveVariable)
}

// parse returns no address for a private archive.
func (f *archiveFlag) parse() (address *archiver.Address, off bool, err error) {
	text, source := f.flag, "--clickhouse"
	if text == "" {
		text, source = f.variable, archiveVariable
	}
	if text == "" || text == "off" {
		return nil, text == "off", nil
	}
	if address, err = archiver.ParseURL(text); err != nil {
		return nil, false, fmt.Errorf("%s: %w", source, err)
	}
	return address, false, nil
}

// placeFlags say where a command that reads a campaign finds it.
type placeFlags struct {
	archive  *archiveFlag
	campaign string
}

func addPlaceFlags(cmd *cobra.Command, archive *archiveFlag) *placeFlags {
	f := &placeFlags{archive: archive}
	archive.add(cmd, "use the ClickHouse at `URL` (default: the campaign's private one)")
	cmd.Flags().Var(nameFlag{&f.campaign}, "campaign", "in place of DIR, the campaign with this `NAME` in that ClickHouse")
	return f
}

func (f *placeFlags) place(dir string) (place history.Place, err error) {
	place = history.Place{Dir: dir, Campaign: f.campaign}
	switch place.ClickHouse, _, err = f.archive.parse(); {
	case err != nil:
	case dir != "" && f.campaign != "":
		err = errors.New("give a campaign's folder or --campaign, not both")
	case dir == "" && place.ClickHouse == nil:
		err = errors.New("no campaign: name its folder, or a server with --clickhouse")
	}
	return place, err
}

// read does the work once more if the campaign ended under it, and repeatable allows.
func read(ctx context.Context, place history.Place, screen *console.Console, repeatable func() bool, work func(*history.History) error) error {
	defer screen.Clear()
	err := history.Use(ctx, place, screen.Notify, work)
	if errors.Is(err, history.ErrCampaignEnded) && repeatable() {
		err = history.Use(ctx, place, screen.Notify, work)
	}
	if errors.Is(err, archiver.ErrNoServer) {
		err = fmt.Errorf("%w\nInstall one (on Debian 12: sudo apt install clickhouse-server; elsewhere, put ClickHouse's own `clickhouse` program on PATH), "+
			"or name a running one with --clickhouse URL.\nNothing is lost meanwhile: the archive is filled from the campaign's log when you run this again", err)
	}
	return failed(err)
}
