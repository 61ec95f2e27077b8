// Package cli is the command line: flags, settings and terminal output. A command checks its flags, hands the
// work to a package under internal/tool or internal/campaign, and prints the result.
//
// Read commands.go first. It lists the commands, which are in the files cmd_*.go. The flags that several of
// them share are in flags_*.go. A flag gets its value from the command line, or else from its variable
// (environment.go), from statewalk.toml (config.go) or from the campaign's last session (inherit.go).
//
// Settings, completion and the man page follow from the command's flags. The word in backquotes in a flag's help
// says what it takes: FILE, PATH, SEEDS and DIR are completed as paths, and in statewalk.toml start from that
// file's folder. An error that a command returns counts as wrong usage, unless it has passed through failed.
package cli
