package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/disk"
	"statewalk/internal/folder"
	"statewalk/internal/log/history"
	"statewalk/internal/ui"
)

const pageSources = "The campaign is in the folder DIR, or has the NAME on the cluster of --nats or in the archive of --clickhouse."

// pageFlags are those that `report` and `ui` share.
type pageFlags struct {
	sweep string
	where *locationFlags
}

func (a *app) addPageFlags(cmd *cobra.Command) *pageFlags {
	f := new(pageFlags)
	flags := new(pflag.FlagSet)
	flags.StringVar(&f.sweep, "sweep", "", "give the slider the radii `FROM:TO:STEP`, or with off skip that replay, which takes most of the time (default: "+
		ui.LearnedSweep+", or "+ui.PaperSweep+" for the paper's method)")
	share(cmd, "The page's slider", flags)
	f.where = a.addLocationFlags(cmd)
	return f
}

// isName reports whether the argument is a campaign's name, and not its folder. --clickhouse does not settle that,
// since a folder's evicted executions may be in that archive.
func (f *pageFlags) isName(argument string) bool {
	flags := f.where.cluster.set
	if argument == "" || flags.Changed("campaign") || folder.CheckName(argument) != nil {
		return false
	}
	archive, _, _ := f.where.archive.parse() // locate reports a bad address.
	_, err := os.Stat(argument)
	return flags.Changed("nats") || errors.Is(err, fs.ErrNotExist) && (archive != nil || f.where.cluster.address.URLs != "")
}

func (f *pageFlags) source(args []string) (source ui.Source, err error) {
	dir := strings.Join(args, "")
	if f.isName(dir) {
		f.where.cluster.campaign = dir
		dir = ""
	}
	at, err := f.where.locate(dir)
	if err != nil {
		return source, err
	}
	source.Sweep, err = ui.ParseSweep(f.sweep)
	if err != nil {
		return source, fmt.Errorf("--sweep: %w; off skips the sweep", err)
	}
	source.Dir = at.Dir
	source.Read = func(ctx context.Context, work func(*history.History) error) error {
		return f.where.read(ctx, at, nil, func(h *history.History) error {
			if h.Name != "" {
				return work(h)
			}
			return askForName(ctx, h, "no campaign: name a folder, or one of the archive's campaigns")
		})
	}
	return source, nil
}

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "report DIR|NAME -o FILE.html [flags]", Short: "Write a campaign's web page as one file", Args: cobra.MaximumNArgs(1),
		Long: pageSources,
		Example: "  statewalk report out -o report.html\n  statewalk report out -o report.html --sweep off\n" +
			"  statewalk report --clickhouse clickhouse://host main -o report.html",
	}
	output := cmd.Flags().StringP("output", "o", "", "write the page to `FILE`, or with - to the standard output")
	flags := a.addPageFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := flags.source(args)
		if err != nil {
			return err
		}
		if *output == "" {
			return errors.New("no file to write: give -o FILE.html")
		}
		// The sweep may take minutes, so a bad path is refused before it.
		if err := checkOutput(*output); err != nil {
			return failed(fmt.Errorf("cannot write the report: %w", err))
		}
		page, err := ui.Render(cmd.Context(), source, a.screen)
		switch {
		case err != nil:
		case *output == "-":
			_, err = os.Stdout.Write(page)
		default:
			err = os.WriteFile(*output, page, 0o666)
			if err == nil {
				a.screen.Notify(fmt.Sprintf("wrote %s, %v", *output, disk.Size(len(page))))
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

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui DIR|NAME [flags]", Short: "Serve a web page of a campaign, while it runs or afterwards", Args: cobra.MaximumNArgs(1),
		Long:    pageSources,
		Example: "  statewalk ui out\n  statewalk ui out --listen 8080 --sweep off\n  statewalk ui --nats nats://host:4222 main",
	}
	listen := cmd.Flags().String("listen", "0", "serve on `ADDR`: a port on loopback, 0 for a free one, or HOST:PORT, which beyond loopback needs the printed token")
	flags := a.addPageFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := flags.source(args)
		if err != nil {
			return err
		}
		address, err := ui.ParseListen(*listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		return failed(ui.Serve(cmd.Context(), source, address, func(url string, public bool) {
			if public {
				a.screen.Notify("other machines need the token in the address below, and this machine's name or address as its host; the connection is not encrypted")
			}
			a.screen.Notify("serving the campaign until Ctrl-C, at")
			fmt.Println(url)
		}))
	}
	return cmd
}
