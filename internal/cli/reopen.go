package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// noter prints notes to standard error.
func noter(cmd *cobra.Command) func(string) {
	return func(text string) { note(cmd, text) }
}

// splitOptionalProgram parts a command's own arguments from the program that may follow "--".
func splitOptionalProgram(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// campaignTarget derives a campaign's program as it is now, or runs another
// command in its place, under the campaign's limits.
func campaignTarget(cmd *cobra.Command, folder *store.Folder, command, env []string) (execute.Target, error) {
	campaign := folder.Campaign
	target := execute.Target{Timeout: campaign.Timeout, MemoryLimit: campaign.MemoryLimit, AllowNetwork: campaign.AllowNetwork}
	saved := len(command) == 0
	tree := &checkout{}
	if saved {
		var err error
		if tree, err = newCheckout(folder); err != nil {
			return target, err
		}
		command, target.Dir = tree.command(campaign)
		if tree.to != "" {
			note(cmd, fmt.Sprintf("the campaign ran in %s; using the program of %s", tree.from, tree.to))
		}
	}
	path := command[0]
	if joined := filepath.Join(target.Dir, path); target.Dir != "" && !filepath.IsAbs(path) {
		if _, err := os.Stat(joined); err == nil || strings.Contains(path, "/") {
			path = joined
		}
	}
	var err error
	if target.Env, err = reopenEnv(cmd, folder, path, env); err != nil {
		return target, err
	}
	build, err := derive.Derive(cmd.Context(), path, derive.Options{Progress: noter(cmd)})
	if err == nil {
		err = tree.verify(build.Manifest)
	}
	if err != nil && saved && cmd.Context().Err() == nil {
		return target, fmt.Errorf("%w; to use another program, end the command with -- PROG ARGS", err)
	}
	target.Build, target.Args = build, command[1:]
	if err == nil {
		err = target.CheckOptions()
	}
	return target, err
}

// withExaminer runs do on a folder's findings, which it may change only if the folder is locked.
func withExaminer(cmd *cobra.Command, folder *store.Folder, target execute.Target, options triage.Options, do func(*triage.Registry, *triage.Examiner) error) error {
	options.OnNote = noter(cmd)
	registry, err := triage.NewRegistry(folder, target.Build, options)
	printNotes(cmd, folder)
	if err != nil {
		return err
	}
	examiner, err := registry.Start(cmd.Context(), target)
	if err != nil {
		return err
	}
	return errors.Join(do(registry, examiner), examiner.Close())
}

// chooseFindings gives all of a folder's findings, or the one that an id names.
func chooseFindings(cmd *cobra.Command, folder *store.Folder, ids []string) ([]*store.Finding, error) {
	findings, err := folder.Findings()
	printNotes(cmd, folder)
	if err != nil || len(ids) == 0 {
		return findings, err
	}
	finding, err := store.Select(findings, ids[0])
	return []*store.Finding{finding}, err
}
