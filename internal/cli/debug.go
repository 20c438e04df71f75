package cli

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"lurcher/internal/debugger"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/report"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

func init() { register(newDebugCommand) }

type debugFlags struct {
	session     debugger.Session
	env         []string
	allowWrites writableFolders
}

func newDebugCommand() *cobra.Command {
	var f debugFlags
	cmd := &cobra.Command{
		Use:   "debug DIR ID [-- PROG ARGS]",
		Short: "Open gdb at a finding's failure, with arguments and local variables",
		Long: `Run a finding's input under the sanitizers in gdb, and stop where it fails. The
sources in its stacks are compiled again, unoptimised and with their variables.
As in a campaign, what the program or gdb writes is thrown away.`,
		Example: `  lurcher debug out 3fa1
  lurcher debug out 3fa1 --batch --ex backtrace`,
		ValidArgsFunction: completeFinding,
		RunE:              f.run,
	}
	addEnvFlag(cmd, &f.env)
	f.allowWrites.add(cmd)
	cmd.Flags().StringArrayVar(&f.session.Commands, "ex", nil, "a `command` for gdb to run at the failure; may be repeated")
	cmd.Flags().BoolVar(&f.session.Batch, "batch", false, "end gdb after those commands")
	return cmd
}

func (f *debugFlags) run(cmd *cobra.Command, args []string) error {
	own, command := splitOptionalProgram(cmd, args)
	if err := arguments(2, 2)(cmd, own); err != nil {
		return err
	}
	folder, err := store.Open(own[0])
	if err != nil {
		return err
	}
	chosen, err := chooseFindings(cmd, folder, own[1:])
	if err != nil {
		return err
	}
	s := &f.session
	s.Finding, s.Note, folder = chosen[0], noter(cmd), folder.Of(chosen[0].ID)
	if s.Target, err = campaignTarget(cmd, folder, command, f.env); err != nil {
		return err
	}
	f.allowWrites.reopen(cmd, folder.Campaign, &s.Target)
	if s.Finding.Fixed || s.Finding.BuildID != s.Target.Build.BuildID {
		if s.Finding, err = followFinding(cmd, folder, s.Target, s.Finding.ID); err != nil {
			return err
		}
	}
	earlier, earlierErr := folder.EarlierInputs(s.Finding)
	input, inputErr := folder.FindingInput(s.Finding.ID)
	if err := errors.Join(earlierErr, inputErr); err != nil {
		return err
	}
	s.Inputs = append(earlier, input)
	report.PrintFinding(cmd.ErrOrStderr(), folder, s.Finding)
	err = s.Run(cmd.Context())
	if _, ended := errors.AsType[*exec.ExitError](err); ended {
		return fmt.Errorf("gdb failed (%w): see what it printed", err)
	}
	return err
}

// followFinding gives a finding as it is on a program that has changed.
func followFinding(cmd *cobra.Command, folder *store.Folder, target execute.Target, id string) (today *store.Finding, err error) {
	err = withExaminer(cmd, folder, target, triage.Options{ManualRecheck: true}, func(registry *triage.Registry, examiner *triage.Examiner) error {
		replays, err := examiner.Recheck(cmd.Context(), id)
		if err != nil {
			return err
		}
		if today = registry.Record(id).Finding; replays[0].State == finding.Fixed {
			return fmt.Errorf("the input of %s no longer fails, so there is nowhere to stop: '%s' looks for another", id, report.ReplayCommand(folder, today))
		}
		return nil
	})
	return today, err
}
