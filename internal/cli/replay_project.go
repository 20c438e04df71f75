package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

// commandFor gives one of a folder's campaigns its part of the command that follows "--".
// For a project, that is another folder of harnesses.
func commandFor(folder, part *store.Folder, command []string) ([]string, error) {
	if part == folder || len(command) == 0 {
		return command, nil
	}
	info, err := os.Stat(command[0])
	if _, exported := os.Stat(filepath.Join(command[0], program.ManifestName)); err != nil || !info.IsDir() || exported == nil || len(command) > 1 {
		return nil, fmt.Errorf("%s has a program for each harness: after \"--\" name one folder of harnesses, or name a harness's campaign, such as %s", folder.Dir, part.Dir)
	}
	return []string{command[0] + "/" + part.Name}, nil
}

// replayProject replays the chosen findings on every harness that has had them.
func (f *replayFlags) replayProject(cmd *cobra.Command, folder *store.Folder, chosen []*store.Finding, command []string) (_ []*report.Replayed, err error) {
	if f.ids, err = finding.NewIDs(folder); err != nil {
		return nil, err
	}
	byHarness := map[string][]*report.Replayed{}
	for _, harness := range folder.Harnesses {
		own, err := harness.Findings()
		if err != nil {
			return nil, err
		}
		own = slices.DeleteFunc(own, func(candidate *store.Finding) bool {
			return !slices.ContainsFunc(chosen, func(other *store.Finding) bool { return other.ID == candidate.ID })
		})
		program, err := commandFor(folder, harness, command)
		if err != nil {
			return nil, err
		} else if len(own) == 0 {
			continue
		}
		note(cmd, "replaying on "+harness.Name)
		results, _, err := f.replayCampaign(cmd, harness, own, program)
		if cmd.Context().Err() != nil {
			return nil, cmp.Or(err, cmd.Context().Err())
		} else if err != nil { // the other harnesses may still have news
			results = nil
			for _, old := range own {
				result := &report.Replayed{State: finding.Unverified, Reason: fmt.Sprintf("%s: %v", harness.Name, err), Finding: old}
				if !old.Fixed {
					results = append(results, result)
				}
			}
			note(cmd, fmt.Sprintf("%s cannot be replayed: %v", harness.Name, err))
		}
		byHarness[harness.Name] = results
	}
	// Replaying may have changed which harness stands for a finding.
	if _, err := folder.SoundFindings(); err != nil {
		return nil, err
	}
	return mergeReplays(byHarness), nil
}

// worstFirst orders the states by how much they leave to do.
var worstFirst = []finding.State{finding.Remains, finding.PartlyFixed, finding.New, finding.Unverified, finding.Flaky, finding.Fixed}

// mergeReplays gives each finding the worst state that it has in any harness.
func mergeReplays(byHarness map[string][]*report.Replayed) []*report.Replayed {
	findings := map[string][]*store.Finding{}
	for name, results := range byHarness {
		for _, result := range results {
			findings[name] = append(findings[name], result.Finding)
		}
	}
	merged := []*report.Replayed{}
	for _, whole := range store.Merge(findings) {
		var copies []*report.Replayed
		for _, name := range whole.Harnesses {
			copies = append(copies, byHarness[name][slices.IndexFunc(findings[name], func(own *store.Finding) bool { return own.ID == whole.ID })])
		}
		worst := slices.MinFunc(copies, func(a, b *report.Replayed) int {
			return slices.Index(worstFirst, a.State) - slices.Index(worstFirst, b.State)
		})
		worst.Finding, merged = whole, append(merged, worst)
	}
	return merged
}
