// Manual writes the parts of the manual that come from the commands' help. The statewalk program does not link it.
//
//	go run ./internal/cli/manual reference > docs/reference.md
//	go run ./internal/cli/manual man DIR
//
// The man pages are dated by SOURCE_DATE_EPOCH, if that is set.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"statewalk/internal/cli"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "reference":
		_, err = fmt.Print(reference())
	case len(args) == 2 && args[0] == "man":
		err = writeManPages(args[1])
	default:
		err = errors.New("give `reference`, or `man DIR`")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

// writeManPages writes statewalk.1 and a page for each command, such as statewalk-seeds-import.1.
func writeManPages(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root := cli.Root()
	for _, cmd := range cli.All(root) {
		cmd.DisableAutoGenTag = true
		// The library reads the help as Markdown.
		cmd.Long = escape(cmd.Long)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escape(flag.Usage) })
	}
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "statewalk", Manual: "statewalk manual"}, dir)
}

// escape keeps the star of a pattern from starting emphasis in Markdown.
func escape(text string) string { return strings.ReplaceAll(text, "*", `\*`) }
