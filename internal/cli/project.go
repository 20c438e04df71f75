package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/derive"
	"lurcher/internal/finding"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/project"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

// onOneProgram are the flags that exchange inputs with fuzzers of one program.
var onOneProgram = []string{"listen", "join", "sync", "sync-name"}

// checkAll refuses what has no meaning for a whole project, before any port is opened.
func (f *fuzzFlags) checkAll(cmd *cobra.Command, args []string) error {
	for _, name := range onOneProgram {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s works on one program, and --all on many: drop one of them", name)
		}
	}
	switch {
	case f.all == "":
		return errors.New("--all is empty: give it the folder that holds the harnesses")
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: --all takes one folder, and no program after it", args[0])
	}
	return f.session.target.check()
}

// harness is one of a project, on its way into a session.
type harness struct {
	project.Harness
	// target has the harness's own side files.
	target  targetFlags
	session campaign.Harness
	trouble error
}

// attempt does a step for a harness that is not broken. An error breaks it, and leaves the others to go on.
func (h *harness) attempt(cmd *cobra.Command, step func(config *campaign.Config) error) {
	if h.trouble != nil || cmd.Context().Err() != nil {
		return
	}
	if err := step(&h.session.Config); err != nil && cmd.Context().Err() == nil {
		h.trouble, h.session.State = fmt.Errorf("%s: %w", h.Name, err), store.Broken
		note(cmd, fmt.Sprintf("%s is left out: %v", h.Name, err))
	}
}

// runAll runs a session of every harness in a folder, and returns the command's exit status.
func (f *fuzzFlags) runAll(cmd *cobra.Command) (err error) {
	s := &f.session
	s.findings.programDir = f.all
	if err := s.prepare(cmd, &f.config); err != nil {
		return err
	}
	harnesses, err := f.deriveAll(cmd)
	if err != nil {
		return err
	}
	var configs []*campaign.Config
	var names []string
	for _, h := range harnesses {
		if names = append(names, h.Name); h.trouble == nil {
			configs = append(configs, &h.session.Config)
		}
	}
	if err := s.diff.direct(cmd, configs...); err != nil {
		return err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	folder, err := store.Create(s.dir, store.Campaign{Command: []string{f.all}, Harnesses: names, WorkDir: workDir, Started: time.Now(), Env: s.target.env})
	if err != nil {
		return err
	}
	defer func() {
		for _, config := range configs {
			if config.Folder != nil {
				err = firstTrouble(err, config.Folder.Close())
			}
		}
		err = firstTrouble(err, folder.Close())
	}()
	if err := f.openAll(cmd, folder, harnesses); err != nil {
		return err
	}

	whole := campaign.Project{Folder: folder, Workers: f.config.Workers, Duration: f.config.Duration, Fails: f.config.Fails}
	var trouble error
	for _, h := range harnesses {
		whole.Harnesses, trouble = append(whole.Harnesses, h.session), errors.Join(trouble, h.trouble)
	}
	progress, err := s.startProgress(cmd, folder)
	if err != nil {
		return err
	}
	whole.Display = f.cluster.metered(progress)
	stats, broken, err := campaign.RunProject(cmd.Context(), whole)
	if progress.Close(); err != nil {
		return err
	}
	return s.conclude(cmd, folder, stats, errors.Join(trouble, broken))
}

// deriveAll finds the harnesses, and gives each its programs and its configuration.
func (f *fuzzFlags) deriveAll(cmd *cobra.Command) (harnesses []*harness, err error) {
	found, err := project.Find(f.all, noter(cmd))
	if err != nil {
		return nil, err
	}
	f.session.target.said = map[string]bool{}
	for i, next := range found {
		h := &harness{Harness: next, target: f.session.target, session: campaign.Harness{Name: next.Name, State: store.Fuzzed, Config: f.config}}
		config := &h.session.Config
		if config.Seeds, err = next.Seeds(f.session.seeds, found); err != nil {
			return nil, err
		}
		config.Dictionary = new(mutate.Dictionary)
		config.Dictionary.Add(f.config.Dictionary.Tokens()...)
		note(cmd, fmt.Sprintf("%s (%d of %d)", h.Name, i+1, len(found)))
		h.attempt(cmd, func(config *campaign.Config) (err error) {
			if config.Target, err = h.target.open(cmd, []string{h.Path}, derive.All); err != nil || !config.Target.Build.Harness {
				return err
			}
			return useSideFiles(cmd, h.target.beside, config, noter(cmd))
		})
		if err := cmd.Context().Err(); err != nil {
			return nil, err
		}
		if h.trouble == nil && !config.Target.Build.Harness {
			note(cmd, h.Name+" is passed over, since it has a main function of its own: to make it a harness, link it with -fsanitize=fuzzer in its place")
			continue
		}
		harnesses = append(harnesses, h)
	}
	if !slices.ContainsFunc(harnesses, func(h *harness) bool { return h.trouble == nil }) {
		return nil, fmt.Errorf("no harness in %s can be fuzzed: build programs that define LLVMFuzzerTestOneInput with lurcher cc -fsanitize=fuzzer", f.all)
	}
	return harnesses, nil
}

// openAll makes or resumes the harnesses' campaign folders, and does all that comes before their seeds.
func (f *fuzzFlags) openAll(cmd *cobra.Command, folder *store.Folder, harnesses []*harness) error {
	s := &f.session
	for _, h := range harnesses {
		h.attempt(cmd, func(config *campaign.Config) (err error) {
			if config.Folder, err = h.target.createFolder(cmd, folder.HarnessDir(h.Name), []string{h.Path}, &config.Target); err != nil {
				return err
			}
			return cmp.Or(config.Folder.SaveManifest(config.Target.Build), s.findings.replayBaseline(cmd, config.Target, h.Name))
		})
	}
	if err := cmp.Or(cmd.Context().Err(), folder.OpenHarnesses()); err != nil {
		return err
	}
	ids, err := finding.NewIDs(folder)
	if err != nil {
		return err
	}
	for _, h := range harnesses {
		h.attempt(cmd, func(config *campaign.Config) error {
			if config.IDs = ids; s.diff.skips(cmd, h.Path, config) {
				h.session.State = store.Skipped
				return recheck(cmd, config)
			} else if config.Directed != nil {
				h.session.Favour = changedFavour
			}
			return nil
		})
	}
	return cmp.Or(cmd.Context().Err(), noteRemoved(cmd, folder))
}

// noteRemoved names the harnesses that have gone. Their findings stay, since a failed build must not pass for a fix.
func noteRemoved(cmd *cobra.Command, folder *store.Folder) error {
	for _, old := range folder.Harnesses {
		if slices.Contains(folder.Campaign.Harnesses, old.Name) {
			continue
		}
		findings, err := old.SoundFindings()
		if err != nil {
			return err
		}
		text := fmt.Sprintf("%s is no longer in %s", old.Name, folder.Campaign.Command[0])
		if slices.ContainsFunc(findings, func(f *store.Finding) bool { return !f.Fixed && f.Severity > program.Low }) {
			text += ", but what it found still counts: " + report.Tally(findings)
		}
		note(cmd, text+"; if it has gone for good, remove "+old.Dir)
	}
	return nil
}
