package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"statewalk/internal/cli/table"
	"statewalk/internal/log/history"
	"statewalk/internal/text"
)

// maxQuerySize is ClickHouse's default limit.
const maxQuerySize = 256 << 10

func (a *app) sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql DIR [QUERY] [flags]",
		Short: "Query a campaign's history, while it runs or afterwards",
		Long: "It runs one read-only ClickHouse query, from the argument, -f or standard input.\n" +
			"Views: campaigns, sessions, jobs, operators, executions, messages, snapshots, dumps,\n" +
			"inferences, epsilons, states, state_values, paths, transitions, arcs, coverage, findings, events.\n" +
			"{campaign:String} stands for the campaign's name. With --clickhouse or --nats, DIR is left out.",
		Example: "  statewalk sql out \"SELECT from_state, to_state, count() FROM transitions\n" +
			"    WHERE campaign = {campaign:String} AND inference = 'live' GROUP BY from_state, to_state\"\n" +
			"  statewalk sql out 'DESCRIBE transitions'",
		Args: cobra.MaximumNArgs(2),
	}
	format := cmd.Flags().String("format", "table", "print the answer `AS` table, tsv, csv or json")
	choices.put(cmd.Flags(), "format", "table", "tsv", "csv", "json")
	noHeader := cmd.Flags().Bool("no-header", false, "leave out the names of the columns")
	file := cmd.Flags().StringP("file", "f", "", "read the query from `FILE`")
	where := a.addLocationFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out, err := table.New(os.Stdout, *format, !*noHeader)
		if err != nil {
			return err
		}
		dir, query := splitQuery(args)
		at, err := where.locate(dir)
		if err == nil {
			query, err = readQuery(query, *file)
		}
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		printed := false
		return where.read(ctx, at, func() bool { return !printed }, func(h *history.History) error {
			archive, err := h.Update(ctx, a.screen.Notify, a.screen.Meter("archiving"))
			a.screen.Clear()
			if err != nil {
				return err
			}
			if err := archive.Query(ctx, query, h.ArchivedAs(), out); err != nil {
				printed = out.Abandon()
				return err
			}
			return out.Close()
		})
	}
	return cmd
}

// splitQuery takes a single argument for the query if it has a space, and names no folder.
func splitQuery(args []string) (dir, query string) {
	args = append(args, "", "")
	if _, err := os.Stat(args[0]); args[1] == "" && err != nil && (args[0] == "-" || strings.ContainsAny(args[0], " \t\n")) {
		return "", args[0]
	}
	return args[0], args[1]
}

func readQuery(query, file string) (string, error) {
	var source io.Reader = os.Stdin
	switch {
	case query != "" && file != "":
		return "", errors.New("give a query or -f, not both")
	case query != "" && query != "-":
		source = strings.NewReader(query)
	case file != "" && file != "-":
		opened, err := os.Open(file)
		if err != nil {
			return "", failed(fmt.Errorf("read the query: %w", err))
		}
		defer opened.Close()
		source = opened
	case query == "" && file == "" && term.IsTerminal(int(os.Stdin.Fd())):
		source = strings.NewReader("")
	}
	data, err := io.ReadAll(io.LimitReader(source, maxQuerySize+1))
	query = strings.TrimSpace(text.ToUTF8(data))
	switch {
	case err != nil:
		return "", failed(fmt.Errorf("read the query: %w", err))
	case len(data) > maxQuerySize:
		return "", failed(fmt.Errorf("the query is longer than %d KiB", maxQuerySize>>10))
	case query == "":
		return "", errors.New("no query: give it after the folder, with -f, or on standard input")
	}
	if !strings.Contains(query, "\n") {
		// The lines may end in a bare CR, and ClickHouse would let a comment run on past that.
		query = strings.ReplaceAll(query, "\r", "\n")
	}
	return query, nil
}
