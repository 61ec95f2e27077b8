package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"statewalk/archiver"
)

const archiveVariable = "STATEWALK_CLICKHOUSE"

// An archiveFlag is --clickhouse. It takes any text, since the error of a flag would quote it, password and all.
type archiveFlag struct{ flag, variable string }

func addArchiveFlag(cmd *cobra.Command, secrets secrets, usage string) *archiveFlag {
	f := &archiveFlag{variable: secrets[archiveVariable]}
	cmd.Flags().StringVar(&f.flag, "clickhouse", "", usage+"; also "+archiveVariable)
	return f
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
	address, err = archiver.ParseURL(text)
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", source, err)
	}
	return address, false, nil
}
