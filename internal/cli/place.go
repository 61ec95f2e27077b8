package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"statewalk/archiver"
	"statewalk/internal/cli/console"
	"statewalk/internal/log/bus"
	"statewalk/internal/log/history"
)

// placeFlags say where a command that reads a campaign's history finds it.
type placeFlags struct {
	archive   *archiveFlag
	cluster   *clusterFlags
	onCluster bool
}

func addPlaceFlags(cmd *cobra.Command, secrets secrets) *placeFlags {
	archive := addArchiveFlag(cmd, secrets, "use the ClickHouse at `URL` (default: the campaign's private one)")
	return &placeFlags{archive: archive, cluster: addClusterFlags(cmd, secrets)}
}

func (f *placeFlags) place(dir string) (place history.Place, err error) {
	place.ClickHouse, _, err = f.archive.parse()
	if err != nil {
		return place, err
	}
	place.Dir = dir
	if dir == "" {
		place.Campaign = f.cluster.campaign
	}
	switch {
	case dir != "" || f.cluster.address.URLs != "":
		f.onCluster, err = f.cluster.instead(dir)
	case place.ClickHouse == nil:
		err = errors.New("no campaign: name its folder, a cluster with --nats, or a server with --clickhouse")
	}
	return place, err
}

// read does the work once more if the campaign ended under it, and repeatable allows.
func (f *placeFlags) read(ctx context.Context, place history.Place, screen *console.Console, repeatable func() bool, work func(*history.History) error) error {
	defer screen.Clear()
	use := func(log *bus.Log) error {
		place.Log = log
		err := history.Use(ctx, place, screen.Notify, work)
		if errors.Is(err, history.ErrCampaignEnded) && repeatable() {
			err = history.Use(ctx, place, screen.Notify, work)
		}
		if errors.Is(err, archiver.ErrNoServer) {
			err = fmt.Errorf("%w\nInstall one (ClickHouse's own package clickhouse-common-static; on Debian 12: sudo apt install clickhouse-server; "+
				"on Debian 13, in statewalk's source: scripts/get-clickhouse ~/.local/bin), "+
				"or name a running one with --clickhouse URL.\nNothing is lost meanwhile: the archive is filled from the campaign's log when you run this again", err)
		}
		return err
	}
	if f.onCluster {
		return f.cluster.open(ctx, screen.Notify, use)
	}
	return failed(use(nil))
}
