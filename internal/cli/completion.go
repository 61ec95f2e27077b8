package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"statewalk/internal/cli/settings"
	"statewalk/internal/folder"
)

// bashFallback stands in for the one function of the bash-completion package
// that cobra's script cannot do without. Containers seldom have that package.
const bashFallback = `
if ! declare -F _get_comp_words_by_ref >/dev/null; then
    __statewalk_init_completion() {
        local rest=${COMP_LINE:0:COMP_POINT} word='^ *((\\.|[^ ])+)(.*)'
        words=()
        while [[ $rest =~ $word ]]; do
            words+=("${BASH_REMATCH[1]}") rest=${BASH_REMATCH[3]}
        done
        [[ $rest ]] && words+=("")
        COMPREPLY=() cword=$((${#words[@]} - 1)) cur=${words[-1]}
    }
fi
`

// addCompletionCommand adds cobra's, which writes a script for each shell, with a shorter help.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion := root.Commands()[len(root.Commands())-1]
	completion.Short = "Print the script that lets a shell complete commands, flags and campaigns"
	completion.Long = completion.Short + ".\nBash needs no package for it. In zsh it goes after compinit."
	lines := map[string]string{
		"bash": "source <(statewalk completion bash)", "zsh": "source <(statewalk completion zsh)",
		"fish": "statewalk completion fish | source", "powershell": "statewalk completion powershell | Out-String | Invoke-Expression",
	}
	for _, shell := range completion.Commands() {
		shell.Short = "Print the script for " + shell.Name()
		shell.Long = "Put this in the start-up file of " + shell.Name() + ": `" + lines[shell.Name()] + "`"
		Shared.putAll(shell.Flags(), "Completion")
		if shell.Name() == "bash" {
			shell.PostRunE = func(cmd *cobra.Command, _ []string) error {
				_, err := io.WriteString(cmd.OutOrStdout(), bashFallback)
				return failed(err)
			}
		}
	}
}

// addCompletions says what the command's flags and arguments take.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completerOf(flag)) // It fails only for a flag that has a function already.
		}
	})
	switch words := strings.Fields(cmd.Use); {
	case cmd.ValidArgsFunction != nil || cmd.HasSubCommands():
	case len(words) > 1 && strings.Trim(words[1], "[]") == "DIR":
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			switch {
			case len(args) == 0:
				return completeFolder(typed, true)
			case runsServer(cmd):
				return nil, cobra.ShellCompDirectiveDefault
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	case !runsServer(cmd) && cmd.ValidateArgs([]string{"file"}) != nil:
		// It takes no argument.
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
}

func completerOf(flag *pflag.Flag) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch placeholder, _ := pflag.UnquoteUsage(flag); {
		case placeholder == "DIR":
			return completeFolder(typed, false)
		case settings.IsPath(flag) || placeholder == "COMMAND":
			return nil, cobra.ShellCompDirectiveDefault
		case flag.Name == "address":
			return []string{"tcp://127.0.0.1/", "udp://127.0.0.1/", "unix://"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		// A list's earlier values stay.
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		var offered []string
		for _, choice := range choices.Values(flag) {
			offered = append(offered, earlier+choice)
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFolder offers the folders that start with what is typed; for a campaign, only the campaigns if there are any.
func completeFolder(typed string, campaign bool) ([]string, cobra.ShellCompDirective) {
	parent, start := filepath.Split(typed)
	entries, _ := os.ReadDir(parent + ".")
	var folders, campaigns []string
	for _, entry := range entries {
		name := entry.Name()
		// The scripts split what they are offered at tabs and line ends.
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' || strings.ContainsFunc(name, unicode.IsControl) {
			continue
		}
		if info, err := os.Stat(parent + name); err == nil && info.IsDir() {
			folders = append(folders, parent+name+"/")
			if campaign && folder.IsCampaign(parent+name) {
				campaigns = append(campaigns, parent+name)
			}
		}
	}
	if campaigns != nil {
		return campaigns, cobra.ShellCompDirectiveNoFileComp
	}
	return folders, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
