package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/finding"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

// exported is one finding's files, as --json lists them.
type exported struct {
	ID    string `json:"id"`
	Input string `json:"input"`
	// Earlier must run before Input, in order and in the same process.
	Earlier []string `json:"earlier,omitempty"`
	Options []string `json:"options,omitempty"`
}

// findingsToExport gives the one that an id names, or else those that are not in the baseline, fixed or not.
func findingsToExport(campaign *report.Campaign, ids []string, withWraps bool) ([]*store.Finding, error) {
	if len(ids) > 0 {
		found, err := store.Select(campaign.Findings, ids[0])
		return []*store.Finding{found}, err
	}
	chosen, _ := report.Fold(campaign.Findings, withWraps)
	return slices.DeleteFunc(chosen, func(found *store.Finding) bool {
		return campaign.Fresh != nil && !campaign.Fresh[found.ID] && !found.Fixed
	}), nil
}

// exportFindings writes the findings' inputs for a project's regression tests, and replaces no file.
func exportFindings(cmd *cobra.Command, folder *store.Folder, findings []*store.Finding, dir string, asJSON bool) error {
	trouble := func(err error) error {
		return fmt.Errorf("cannot export to %s (%w): name a folder that you can write in", dir, err)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return trouble(err)
	}
	results, whole := []exported{}, 0
	for _, found := range findings {
		found = folder.Redacted(found)
		files, err := filesOf(folder, found)
		if err != nil {
			return err
		}
		// An input is of use only to the harness that it is for.
		within := dir
		if harness := folder.Of(found.ID); harness != folder {
			within = filepath.Join(dir, filepath.Base(harness.Dir))
		}
		name, err := writeBeside(filepath.Join(within, exportName(found)), files)
		if err != nil {
			return trouble(err)
		}
		result := exported{ID: found.ID, Input: name, Options: found.Options}
		for i := range found.Earlier {
			result.Earlier = append(result.Earlier, name+earlierSuffix(i))
		}
		results = append(results, result)
		if !found.Minimized && !found.Fixed && !finding.KindOf(found.Kind).Exhausts {
			whole++
		}
		if store.HoldsPlaceholder(files[""]) {
			note(cmd, name+" holds a placeholder for a value from --env, which a test must put back")
		}
	}
	if whole > 0 {
		note(cmd, fmt.Sprintf("inputs that are not minimised yet: %d; '%s' completes them", whole, report.ShellCommand("lurcher", "minimize", folder.Dir)))
	}
	if asJSON {
		return printJSON(cmd, results)
	}
	for _, result := range results {
		fmt.Fprintln(cmd.OutOrStdout(), report.Text(result.Input))
	}
	note(cmd, fmt.Sprintf("findings exported to %s: %d", dir, len(results)))
	return nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// exportName says what fails and where. It has no line number, so that it stays the same when lines move.
func exportName(f *store.Finding) string {
	const longest = 60
	what := string(f.Kind)
	if len(f.FaultStack) == 0 && f.Operator == "" && strings.Contains(f.Symptom, "-") {
		what = f.Symptom
	}
	where := cmp.Or(finding.BareName(f.Function), strings.TrimSuffix(filepath.Base(f.File), filepath.Ext(f.File)))
	var parts []string
	for _, part := range []string{what, where, f.ID} {
		if part = strings.Trim(unsafeInName.ReplaceAllString(part, "-"), "-"); part != "" {
			parts = append(parts, part[max(0, len(part)-longest):])
		}
	}
	return strings.Join(parts, "-")
}

func earlierSuffix(index int) string { return fmt.Sprint(".earlier-", index+1) }

// filesOf gives a finding's files, as they are saved, by the suffixes of their names.
func filesOf(folder *store.Folder, f *store.Finding) (map[string][]byte, error) {
	input, err := folder.ShownInput(f.ID)
	files := map[string][]byte{"": input}
	for i, earlier := range folder.EarlierPaths(f) {
		var unread error
		files[earlierSuffix(i)], unread = os.ReadFile(earlier)
		err = errors.Join(err, unread)
	}
	if len(f.Options) > 0 {
		files[store.OptionsSuffix] = store.EncodeOptions(f.Options)
	}
	return files, err
}

// writeBeside writes files under the first of stem, stem-2 and so on at which none
// would replace other content: an earlier export is a test of its own.
func writeBeside(stem string, files map[string][]byte) (name string, err error) {
	if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
		return "", err
	}
	for n, taken := 1, true; taken; n++ {
		if name, taken = stem, false; n > 1 {
			name = fmt.Sprint(stem, "-", n)
		}
		for suffix, content := range files {
			there, err := os.ReadFile(name + suffix)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
			taken = taken || err == nil && !bytes.Equal(there, content)
		}
	}
	for suffix, content := range files {
		if err := (outputFile{path: name + suffix}).write(content); err != nil {
			return "", err
		}
	}
	return name, nil
}
