package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/report"
	"lurcher/internal/store"
)

func init() { register(newCompletionCommand) }

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands, flags and finding ids",
		Example: `  source <(lurcher completion bash)
  lurcher completion zsh > "${fpath[1]}/_lurcher"
  lurcher completion fish > ~/.config/fish/completions/lurcher.fish`,
		Args:      arguments(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch out := cmd.OutOrStdout(); args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(out)
			case "fish":
				return cmd.Root().GenFishCompletion(out, true)
			}
			return fmt.Errorf("no completion for the shell %q: use bash, zsh or fish", args[0])
		},
	}
}

// arguments checks the number of a command's arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: use 'lurcher %s'", cmd.Use)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q: use 'lurcher %s'", args[most], cmd.Use)
		}
		return nil
	}
}

// completeWith offers fixed values for a flag that the command has.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err)
	}
}

// completeFinding completes "DIR [ID]".
func completeFinding(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	folder, err := store.Open(args[0])
	if err != nil || len(args) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	findings, err := folder.SoundFindings()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var ids []cobra.Completion
	for _, finding := range findings {
		if strings.HasPrefix(finding.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(finding.ID, string(finding.Kind)+" at "+report.Position(finding.Position)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
