package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/confine"
	"lurcher/internal/execute"
	"lurcher/internal/store"
)

// writableFolders is the flag --allow-writes.
type writableFolders []string

func (w *writableFolders) add(cmd *cobra.Command) {
	cmd.Flags().Var(w, "allow-writes", "let the program really change the files in `DIR`; may be repeated")
}

func (w *writableFolders) String() string { return strings.Join(*w, ", ") }
func (w *writableFolders) Type() string   { return "folder" }

func (w *writableFolders) Set(text string) error {
	folder, err := confine.Resolve(text)
	if err != nil {
		return fmt.Errorf("%w: name a folder that exists", err)
	}
	if folder == "/" {
		return fmt.Errorf("%s is the whole file system: name each folder that the program may change", text)
	}
	*w = append(*w, folder)
	return nil
}

// reopen gives a campaign's target the folders of the flag or, without it, those of the
// campaign. It names the latter, since the campaign may be someone else's.
func (w *writableFolders) reopen(cmd *cobra.Command, campaign store.Campaign, target *execute.Target) {
	folders := slices.Clone(*w)
	if len(folders) == 0 {
		for _, saved := range campaign.AllowWrites {
			if err := folders.Set(saved); err != nil {
				note(cmd, fmt.Sprintf("the campaign's --allow-writes %s is not used: %v", saved, err))
			} else {
				note(cmd, "the program can change "+saved+", as in the campaign")
			}
		}
	}
	target.AllowWrites = folders
	noteUnprotected(cmd, *target)
}

func noteUnprotected(cmd *cobra.Command, target execute.Target) {
	for _, text := range execute.Notes(target) {
		note(cmd, text)
	}
}
