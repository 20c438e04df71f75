package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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
	target, err := campaignTarget(cmd, folder, command, f.env)
	if err != nil {
		return err
	}
	f.allowWrites.reopen(cmd, folder.Campaign, &target)
	isCurrent := triage.CurrentIn(target.Build.Manifest)
	// Reproducing needs no lock, so it works beside a running campaign.
	if slices.ContainsFunc(findings, func(old *store.Finding) bool { return old.Fixed || !isCurrent(old) }) {
		if err := folder.Lock(); err != nil {
			note(cmd, "the results are not saved: "+err.Error())
		}
	}
	var mu sync.Mutex
	var arrivals []string
	options := triage.Options{Filter: f.filter, ManualRecheck: true, OnFinding: func(finding *store.Finding) {
		mu.Lock()
		defer mu.Unlock()
		arrivals = append(arrivals, finding.ID)
	}}
	var results []*report.Replayed
	err = withExaminer(cmd, folder, target, options, func(registry *triage.Registry, examiner *triage.Examiner) (err error) {
		results, err = f.replay(cmd, registry, examiner, findings)
		mu.Lock()
		defer mu.Unlock()
		for _, id := range arrivals {
			if !slices.ContainsFunc(results, func(result *report.Replayed) bool { return result.ID == id }) {
				results = append(results, &report.Replayed{State: finding.New, Finding: registry.Finding(id)})
			}
		}
		return err
	})
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	for _, result := range results {
		result.Finding = folder.Redacted(result.Finding)
	}
	switch {
	case *f.asJSON:
		err = printJSON(cmd, results)
	case len(own) == 2 && len(results) == 1:
		report.PrintReplayInFull(cmd.OutOrStdout(), folder, results[0], target.Build.Harness)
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
	return f.statusOf(cmd, now)
}

func (f *replayFlags) replay(cmd *cobra.Command, registry *triage.Registry, examiner *triage.Examiner, findings []*store.Finding) ([]*report.Replayed, error) {
	ctx := cmd.Context()
	results := []*report.Replayed{}
	var fixed []*store.Finding
	changed := false
	for _, old := range findings {
		state, output, err := examiner.Recheck(ctx, old.ID)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		results = append(results, &report.Replayed{State: state, Finding: old, Output: output})
		changed = changed || registry.Finding(old.ID) != old
		if state == finding.Fixed {
			fixed = append(fixed, old)
		}
	}
	var retrials map[string]*finding.Retrial
	if len(fixed) > 0 && !f.noSolve {
		note(cmd, fmt.Sprintf("saved inputs that no longer fail: %d; solving again at their positions", len(fixed)))
		limited, cancel := context.WithTimeout(ctx, time.Duration(f.limit))
		defer cancel()
		var err error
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
		result.Finding, result.Retrial = registry.Finding(result.ID), retrials[result.ID]
		if result.State == finding.Fixed && !result.Fixed {
			result.State, result.Output = finding.PartlyFixed, nil
		}
	}
	return results, ctx.Err()
}
