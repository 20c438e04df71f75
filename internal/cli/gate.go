package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// findingFlags choose the findings that count, and those that fail a command.
type findingFlags struct {
	kinds, suppressions []string
	baselineDir, failOn string
	// programDir stands for the program's folder if the command names no program.
	programDir string

	// Set by load.
	filter         *finding.Filter
	baseline       finding.Baseline
	baselineFolder *store.Folder
	threshold      program.Severity
}

// addFilter gives a command --checks and --suppressions.
func (f *findingFlags) addFilter(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.kinds, "checks", nil, "only these `kinds`, parted by commas; -kind drops one")
	cmd.Flags().StringArrayVar(&f.suppressions, "suppressions", nil, "a UBSan or LSan suppression `file`; may be repeated")
	completeWith(cmd, "checks", finding.KindNames()...)
}

// addBaseline gives a command --baseline.
func (f *findingFlags) addBaseline(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.baselineDir, "baseline", "", "a campaign `folder` whose findings are known: only new ones count")
}

// add gives a command all the flags, --fail-on too.
func (f *findingFlags) add(cmd *cobra.Command) {
	f.addFilter(cmd)
	f.addBaseline(cmd)
	cmd.Flags().StringVar(&f.failOn, "fail-on", "medium", "exit with 1 on a finding of this `severity` or worse: high, medium, low or none")
	completeWith(cmd, "fail-on", "high", "medium", "low", "none")
}

// load checks the flags and reads the files that they name. It comes before any
// long work, and before the campaign writes: the baseline may be its own folder.
func (f *findingFlags) load(cmd *cobra.Command) (err error) {
	if cmd.Flags().Lookup("fail-on") != nil {
		if err := f.threshold.UnmarshalText([]byte(f.failOn)); err != nil {
			return fmt.Errorf("--fail-on: %w", err)
		}
	}
	if f.filter, err = finding.NewFilter(f.kinds, f.suppressions); err != nil {
		return err
	}
	programDir := cmp.Or(f.programDir, ".")
	if _, command := splitOptionalProgram(cmd, cmd.Flags().Args()); len(command) > 0 {
		programDir = filepath.Dir(command[0])
	}
	for _, text := range f.filter.AddEnvironment(programDir, f.suppressions) {
		note(cmd, text)
	}
	if f.baselineDir == "" {
		return nil
	}
	folder, err := store.Open(f.baselineDir)
	if err != nil {
		return fmt.Errorf("--baseline: %w", err)
	}
	f.baselineFolder = folder
	f.baseline.Findings, err = folder.SoundFindings()
	// It only lets less through, and the baseline may be the folder that this campaign is to mend.
	if err == nil && folder.Damage() != nil {
		note(cmd, "--baseline: the damaged findings in "+f.baselineDir+" count as new")
	}
	printNotes(cmd, folder)
	return err
}

// replayBaseline runs the baseline's inputs on today's program, which tells what has become
// of its findings better than their text can. Like load, it comes before the campaign writes.
// harness names the program within its project, if it has one.
func (f *findingFlags) replayBaseline(cmd *cobra.Command, target execute.Target, harness string) error {
	folder := f.baselineOf(target.Build.Name, harness)
	if folder == nil {
		return nil
	}
	// A finding below the threshold lets through none that would fail the command.
	known := slices.DeleteFunc(slices.Clone(f.baseline.Findings), func(old *store.Finding) bool {
		return old.Fixed || old.Severity < f.threshold || folder != f.baselineFolder && !slices.Contains(old.Harnesses, folder.Name)
	})
	if len(known) == 0 {
		return nil
	}
	if f.baseline.Today == nil {
		f.baseline.Today = map[string][]*store.Finding{}
	}
	return withExaminer(cmd, folder, target, triage.Options{Filter: f.filter, ManualRecheck: true}, func(registry *triage.Registry, examiner *triage.Examiner) error {
		for _, old := range known {
			if registry.Record(old.ID) == nil {
				continue
			}
			today, ok, err := examiner.Follow(cmd.Context(), old.ID)
			if err != nil {
				return fmt.Errorf("--baseline: %w", err)
			} else if !ok {
				continue
			}
			for i := 0; harness != "" && i < len(today); i++ {
				today[i] = new(*today[i])
				today[i].Harnesses = []string{harness}
			}
			f.baseline.Today[old.ID] = append(f.baseline.Today[old.ID], today...)
		}
		return nil
	})
}

// baselineOf is the baseline's campaign of a program, or nil.
func (f *findingFlags) baselineOf(name, harness string) *store.Folder {
	if f.baselineFolder == nil || harness == "" && !f.baselineFolder.Campaign.IsProject() {
		return f.baselineFolder
	}
	campaigns := f.baselineFolder.Campaigns()
	i := slices.IndexFunc(campaigns, func(c *store.Folder) bool { return c.Name == harness })
	if i < 0 {
		i = slices.IndexFunc(campaigns, func(c *store.Folder) bool { return filepath.Base(c.Campaign.Command[0]) == name })
	}
	if i < 0 {
		return nil
	}
	return campaigns[i]
}

// audible drops the findings that are silenced.
func (f *findingFlags) audible(folder *store.Folder, findings []*store.Finding) []*store.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(finding *store.Finding) bool {
		return f.filter.Silences(finding, filepath.Base(folder.Of(finding.ID).Campaign.Command[0]))
	})
}

// statusOf is a command's result: exitFindings if one of these findings counts, else nil.
func (f *findingFlags) statusOf(cmd *cobra.Command, findings []*store.Finding) error {
	if f.baselineDir != "" {
		shown, _ := report.Fold(finding.NewSince(f.baseline, findings), f.listsWraps())
		note(cmd, fmt.Sprintf("new since %s: %s", f.baselineDir, report.Tally(shown)))
	}
	if f.fails(findings) {
		return exitStatus(exitFindings)
	}
	return nil
}

// fails reports whether one of the findings is severe enough, and not in the baseline.
func (f *findingFlags) fails(findings []*store.Finding) bool {
	severe := func(finding *store.Finding) bool { return finding.Severity >= f.threshold }
	return f.threshold != 0 && slices.ContainsFunc(finding.NewSince(f.baseline, findings), severe)
}

// printNotes passes on what the folder has to say of damaged files.
func printNotes(cmd *cobra.Command, folder *store.Folder) {
	for _, text := range folder.Notes() {
		note(cmd, text)
	}
}
