package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/cli"
)

const remake = "go run ./internal/cli/manual reference > docs/reference.md"

const introduction = "# Reference\n\n<!-- Written by: " + remake + " -->\n\n" +
	"Every command and flag, from the help. `statewalk COMMAND --help` and the man pages add examples.\n\n" +
	"- *Key* marks a flag that `statewalk.toml` can set, under its long name. The commands with [server flags](#server-flags) read that file.\n" +
	"- *Variable* marks one that the environment can set: `--log-level` is `STATEWALK_LOG_LEVEL`.\n\n" +
	"The command line wins over a variable, and that over a key. [Files](files.md) has the rules of the settings, the exit statuses and the limits.\n"

// A use is a flag as one command has it.
type use struct {
	cmd  *cobra.Command
	flag *pflag.Flag
}

// A definition is a flag with its uses: one, or several if it is shared.
type definition []use

// A group is flags that the same commands share. One with a single flag gets no section of its own.
type group struct {
	title string
	flags []definition
}

// reference returns docs/reference.md.
func reference() string {
	commands := cli.All(cli.Root())[1:]
	groups := groupsOf(commands)
	var page strings.Builder
	page.WriteString(introduction + "\n## Commands\n")
	for _, cmd := range commands {
		writeCommand(&page, cmd, groups)
	}
	page.WriteString("\n## Shared flags\n\n")
	for _, g := range groups {
		if len(g.flags) == 1 {
			fmt.Fprintf(&page, "- %s For %s.%s\n", g.flags[0].describe(), names(g.flags[0]), g.flags[0].sources())
		}
	}
	for _, g := range groups {
		if len(g.flags) > 1 {
			g.write(&page)
		}
	}
	return page.String()
}

// groupsOf collects the shared flags, in the order in which they first appear.
func groupsOf(commands []*cobra.Command) (groups []*group) {
	for _, cmd := range commands {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !cli.Shared.On(flag) {
				return
			}
			title := cli.Shared.Values(flag)[0]
			i := slices.IndexFunc(groups, func(g *group) bool { return g.title == title })
			if i < 0 {
				i = len(groups)
				groups = append(groups, &group{title: title})
			}
			groups[i].add(use{cmd, flag})
		})
	}
	return groups
}

func (g *group) add(u use) {
	for i, d := range g.flags {
		if d[0].flag.Name == u.flag.Name {
			g.flags[i] = append(d, u)
			return
		}
	}
	g.flags = append(g.flags, definition{u})
}

func writeCommand(page *strings.Builder, cmd *cobra.Command, groups []*group) {
	fmt.Fprintf(page, "\n### %s\n\n%s\n", nameOf(cmd), escape(cmd.Long))
	if strings.Contains(cmd.Use, " ") {
		fmt.Fprintf(page, "\n    %s\n", cmd.UseLine())
	}
	var items, shared []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if own := (definition{{cmd, flag}}); !cli.Shared.On(flag) {
			items = append(items, own.describe()+own.sources())
		}
	})
	for _, g := range groups {
		if slices.ContainsFunc(g.flags[0], func(u use) bool { return u.cmd == cmd }) {
			shared = append(shared, g.link())
		}
	}
	if shared != nil {
		items = append(items, "Shared: "+strings.Join(shared, ", ")+".")
	}
	if items != nil {
		fmt.Fprintf(page, "\n- %s\n", strings.Join(items, "\n- "))
	}
}

func (g *group) link() string {
	if len(g.flags) == 1 {
		return fmt.Sprintf("[`--%s`](#shared-flags)", g.flags[0][0].flag.Name)
	}
	return fmt.Sprintf("[%s](#%s)", strings.ToLower(g.title[:1])+g.title[1:], strings.ReplaceAll(strings.ToLower(g.title), " ", "-"))
}

// write says once where the values can come from, if that is the same for all of the flags.
func (g *group) write(page *strings.Builder) {
	common := g.flags[0].sources()
	fmt.Fprintf(page, "\n### %s\n\nFor %s.", g.title, names(g.flags[0]))
	if common == "" || slices.ContainsFunc(g.flags, func(d definition) bool { return d.sources() != common }) {
		common = ""
	} else {
		page.WriteString(" Each:" + common)
	}
	page.WriteString("\n\n")
	for _, d := range g.flags {
		fmt.Fprintf(page, "- %s%s\n", d.describe(), strings.TrimPrefix(d.sources(), common))
	}
}

// describe gives the flag's help. Where commands differ in its default, it lists each with its commands.
func (d definition) describe() string {
	spelling, help, _ := d[0].help()
	var defaults []string
	users := map[string][]use{}
	for _, u := range d {
		_, _, value := u.help()
		if users[value] == nil {
			defaults = append(defaults, value)
		}
		users[value] = append(users[value], u)
	}
	if len(defaults) > 1 {
		for i, value := range defaults {
			defaults[i] = value + " (" + names(users[value]) + ")"
		}
	}
	text := fmt.Sprintf("`%s`: %s.", spelling, help)
	if defaults[0] != "" {
		text += " Default: " + strings.Join(defaults, "; ") + "."
	}
	return text
}

// help takes apart the flag's line in --help.
func (u use) help() (spelling, help, defaultValue string) {
	alone := new(pflag.FlagSet)
	alone.AddFlag(u.flag)
	spelling, help, _ = strings.Cut(strings.TrimSpace(alone.FlagUsages()), "   ")
	help, defaultValue, _ = strings.Cut(escape(help), " (default")
	return spelling, help, strings.Trim(defaultValue, `: ")`)
}

// sources says whether the flag is a key or has a variable, and for which commands unless that holds for all.
func (d definition) sources() string {
	source := func(name string, holds func(use) bool) string {
		switch some := slices.DeleteFunc(slices.Clone(d), func(u use) bool { return !holds(u) }); len(some) {
		case 0:
			return ""
		case len(d):
			return " *" + name + ".*"
		default:
			return " *" + name + "* (" + names(some) + ")."
		}
	}
	return source("Key", func(u use) bool { return cli.IsSetting(u.cmd, u.flag) }) +
		source("Variable", func(u use) bool { return cli.Variable.On(u.flag) })
}

func names(uses []use) string {
	var all []string
	for _, u := range uses {
		all = append(all, "`"+nameOf(u.cmd)+"`")
	}
	return strings.Join(all, ", ")
}

func nameOf(cmd *cobra.Command) string { return strings.TrimPrefix(cmd.CommandPath(), "statewalk ") }
