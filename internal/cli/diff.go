package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/change"
	"lurcher/internal/directed"
	"lurcher/internal/report"
	"lurcher/internal/triage"
)

// changedFavour multiplies the yield of a harness that has changed code, against one that only may have.
const changedFavour = 8

// diffFlag is --diff, and what follows from it.
type diffFlag struct {
	revision string
	// Set by direct.
	changes *change.Set
	targets []*directed.Target
}

func (f *diffFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.revision, "diff", "", "aim at what has changed since this git `revision`, and skip a program that cannot reach it")
}

func (f *diffFlag) check(cmd *cobra.Command) error {
	if f.revision == "" && cmd.Flags().Changed("diff") {
		return errors.New("--diff is empty: give it a revision, such as origin/main, or leave it out")
	}
	return nil
}

// direct aims the sessions at the changes, if the flag is given. Their programs must have been derived.
func (f *diffFlag) direct(cmd *cobra.Command, configs ...*campaign.Config) (err error) {
	if f.revision == "" {
		return nil
	}
	var sources []string
	for _, config := range configs {
		sources = append(sources, directed.Sources(config.Target.Build.Manifest)...)
	}
	slices.Sort(sources)
	if f.changes, err = change.Since(cmd.Context(), f.revision, slices.Compact(sources), noter(cmd)); err != nil {
		return err
	}
	if files := f.changes.Files(); len(files) > 0 {
		note(cmd, fmt.Sprintf("code that has changed since %s: %s", f.revision, someOf(files)))
	} else {
		note(cmd, fmt.Sprintf("no C or C++ code in %s has changed since %s", f.changes.Root, f.revision))
	}
	for _, config := range configs {
		config.Directed = directed.New(f.changes, config.Target.Build.Manifest)
		f.targets = append(f.targets, config.Directed)
	}
	return nil
}

// doubtBuild keeps a program that is older than a changed source from being skipped, since its lines are not today's.
func (f *diffFlag) doubtBuild(cmd *cobra.Command, path string, config *campaign.Config) {
	built, err := os.Stat(path)
	if f.changes == nil || err != nil {
		return
	}
	changed := f.changes.Files()
	for _, file := range config.Target.Build.Files {
		source, _ := f.changes.Path(file)
		if !slices.Contains(changed, source) {
			continue
		}
		if info, err := os.Stat(filepath.Join(f.changes.Root, source)); err == nil && info.ModTime().After(built.ModTime()) {
			note(cmd, fmt.Sprintf("%s is older than %s, so it may lack the changes: build it again", path, source))
			config.Directed.Unplaced = append(config.Directed.Unplaced, source)
			return
		}
	}
}

// someOf lists the first few of many names.
func someOf(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}

// skips reports whether a program cannot reach the changes, and says what becomes of one without changed code.
// One that they may bear on in another way is fuzzed as a whole.
func (f *diffFlag) skips(cmd *cobra.Command, path string, config *campaign.Config) bool {
	switch f.doubtBuild(cmd, path, config); {
	case config.Directed == nil || config.Directed.HasCode():
		return false
	case len(config.Directed.Unplaced) > 0:
		note(cmd, fmt.Sprintf("%s has no changed line, but is fuzzed since this may bear on it: %s", path, someOf(config.Directed.Unplaced)))
		config.Directed = nil
		return false
	}
	note(cmd, path+" is skipped, since it cannot reach a changed line")
	return true
}

// recheck does all that a skipped program needs: its findings follow the build, or are marked as fixed.
func recheck(cmd *cobra.Command, config *campaign.Config) error {
	findings, err := config.Folder.SoundFindings()
	if err != nil || len(findings) == 0 {
		return errors.Join(err, config.Folder.SaveManifest(config.Target.Build))
	}
	return withExaminer(cmd, config.Folder, config.Target, triage.Options{Filter: config.Filter, IDs: config.IDs}, func(_ *triage.Registry, examiner *triage.Examiner) error {
		return examiner.Finish(cmd.Context(), 0)
	})
}

// result is nil without the flag.
func (f *diffFlag) result() *report.Changes {
	if f.changes == nil {
		return nil
	}
	result := &report.Changes{Revision: f.revision}
	result.Unreached, result.Missed, result.Lines = directed.Missed(f.changes, f.targets)
	return result
}
