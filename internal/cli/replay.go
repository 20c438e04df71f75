package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/finding"
	"lurcher/internal/report"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

func init() { register(newReplayCommand) }

type replayFlags struct {
	findingFlags
	limit   seconds
	noSolve bool
	env     []string
	asJSON  *bool

	allowWrites writableFolders
	// ids is set for a project, whose harnesses share the time that has been spent on solving again.
	ids   *finding.IDs
	spent time.Duration
}

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DIR [ID] [-- PROG ARGS]",
		Short: "Run a campaign's findings again, and tell which are fixed",
		Long: `Run each finding's input on the program as it is now. Where the input no longer
fails, solve again for other inputs that do, to catch a fix that stops only the
saved one. Exits with 1 while a finding at or above --fail-on remains.`,
		Example: `  make && lurcher replay out
  lurcher replay out 3fa1
  lurcher replay out -- ./fixed/readelf -a @@`,
		ValidArgsFunction: completeFinding,
	}
	flags := replayFlags{limit: seconds(time.Minute)}
	flags.add(cmd)
	addEnvFlag(cmd, &flags.env)
	flags.allowWrites.add(cmd)
	flags.asJSON = addJSONFlag(cmd)
	cmd.Flags().Var(&flags.limit, "time", "the longest `time` to spend on solving again")
	cmd.Flags().BoolVar(&flags.noSolve, "no-solve", false, "only replay the saved inputs")
	cmd.RunE = flags.run
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	own, command := splitOptionalProgram(cmd, args)
	if err := arguments(1, 2)(cmd, own); err != nil {
		return err
	}
	if err := f.load(cmd); err != nil {
		return err
	}
	folder, err := store.Open(own[0])
	if err != nil {
		return err
	}
	findings, err := chooseFindings(cmd, folder, own[1:])
	if err != nil {
		return err
	}
	findings = f.audible(folder, findings)
	var results []*report.Replayed
	harness := true
	if folder.Campaign.IsProject() {
		results, err = f.replayProject(cmd, folder, findings, command)
	} else {
		results, harness, err = f.replayCampaign(cmd, folder, findings, command)
	}
	if err != nil {
		return err
	}
	switch {
	case *f.asJSON:
		err = printJSON(cmd, results)
	case len(own) == 2 && len(results) == 1:
		report.PrintReplayInFull(cmd.OutOrStdout(), folder, results[0], harness)
	default:
		report.PrintReplay(cmd.OutOrStdout(), folder, results, f.listsWraps() || len(own) == 2)
	}
	if err != nil {
		return err
	}
	now := make([]*store.Finding, len(results))
	for i, result := range results {
		now[i] = result.Finding
	}
	return cmp.Or(f.statusOf(cmd, now), f.unverified(results))
}

// replayCampaign replays findings of one program, and tells whether that is a harness.
func (f *replayFlags) replayCampaign(cmd *cobra.Command, folder *store.Folder, findings []*store.Finding, command []string) (results []*report.Replayed, harness bool, err error) {
	target, err := campaignTarget(cmd, folder, command, f.env)
	if err != nil {
		return nil, false, err
	}
	f.allowWrites.reopen(cmd, folder.Campaign, &target)
	if err := f.replayBaseline(cmd, target, folder.Name); err != nil {
		return nil, false, err
	}
	// Reproducing needs no lock, so it works beside a running campaign.
	unlocked := folder.Lock()
	var arrivals []string
	options := triage.Options{Filter: f.filter, IDs: f.ids, ManualRecheck: true, OnFinding: func(found *store.Finding) { arrivals = append(arrivals, found.ID) }}
	err = withExaminer(cmd, folder, target, options, func(registry *triage.Registry, examiner *triage.Examiner) (err error) {
		before := slices.Collect(registry.Records())
		results, err = f.replay(cmd, registry, examiner, findings)
		if unlocked != nil && !slices.Equal(before, slices.Collect(registry.Records())) {
			note(cmd, "the results are not saved: "+unlocked.Error())
		}
		for _, id := range arrivals {
			if !slices.ContainsFunc(results, func(result *report.Replayed) bool { return result.ID == id }) {
				results = append(results, &report.Replayed{State: finding.New, Finding: registry.Record(id).Finding})
			}
		}
		return err
	})
	if err := errors.Join(err, folder.Close()); err != nil {
		return nil, false, err
	}
	for _, result := range results {
		result.Finding = folder.Redacted(result.Finding)
	}
	return results, target.Build.Harness, nil
}

// unverified keeps a replay that proved nothing from passing, whatever the baseline knows.
func (f *replayFlags) unverified(results []*report.Replayed) error {
	open := slices.DeleteFunc(slices.Clone(results), func(result *report.Replayed) bool { return result.State != finding.Unverified })
	for _, result := range open {
		if len(open) == len(results) || f.threshold != 0 && result.Severity >= f.threshold && !result.Fixed {
			return fmt.Errorf("finding %s is unverified: %s", result.ID, result.Reason)
		}
	}
	return nil
}

func (f *replayFlags) replay(cmd *cobra.Command, registry *triage.Registry, examiner *triage.Examiner, findings []*store.Finding) ([]*report.Replayed, error) {
	ctx := cmd.Context()
	ids, changed := make([]string, len(findings)), false
	for i, old := range findings {
		ids[i], changed = old.ID, changed || !registry.Record(old.ID).Live
	}
	replays, err := examiner.Recheck(ctx, ids...)
	if err != nil {
		return nil, err
	}
	results := []*report.Replayed{}
	var fixed []*store.Finding
	for i, replay := range replays {
		results = append(results, &report.Replayed{State: replay.State, Reason: replay.Reason, Finding: findings[i], Output: replay.Output})
		if replay.State == finding.Fixed {
			fixed = append(fixed, findings[i])
		}
	}
	var retrials map[string]*finding.Retrial
	if len(fixed) > 0 && !f.noSolve {
		note(cmd, fmt.Sprintf("saved inputs that no longer fail: %d; solving again at their positions", len(fixed)))
		limited, cancel := context.WithTimeout(ctx, time.Duration(f.limit)-f.spent)
		defer cancel()
		defer func(began time.Time) { f.spent += time.Since(began) }(time.Now())
		if retrials, err = examiner.SolveAgain(limited, fixed); err != nil {
			return nil, err
		}
	}
	if changed {
		if err := examiner.Finish(ctx, time.Second); err != nil {
			return nil, err
		}
	}
	for _, result := range results {
		result.Finding, result.Retrial = registry.Record(result.ID).Finding, retrials[result.ID]
		if result.State == finding.Fixed && !result.Fixed {
			result.State, result.Output = finding.PartlyFixed, nil
		}
	}
	return results, ctx.Err()
}
