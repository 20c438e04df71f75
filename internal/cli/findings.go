package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

func init() { register(newFindingsCommand) }

func newFindingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "findings DIR [ID]",
		Short: "List a campaign's findings, or show one in full",
		Long: `List a campaign's findings, the most severe first. With an id, or the start of
one, show that finding's source, explanation and stack. The campaign may be running.
With --export, write the inputs of those listed and of the fixed ones, for regression tests.`,
		Example: `  lurcher findings out
  lurcher findings out 3fa1
  lurcher findings out --export tests/inputs
  lurcher findings out --baseline last-release --json`,
		Args:              arguments(1, 2),
		ValidArgsFunction: completeFinding,
	}
	var gate findingFlags
	gate.addFilter(cmd)
	gate.addBaseline(cmd)
	asJSON := addJSONFlag(cmd)
	all := cmd.Flags().Bool("all", false, "list the harmless wraps and fixed findings too, and the inputs set apart")
	export := cmd.Flags().String("export", "", "write the minimised inputs to this `folder`, under telling names")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		campaign, err := gate.loadCampaign(cmd, args[0])
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("export") {
			chosen, err := findingsToExport(campaign, args[1:], *all)
			if err == nil {
				err = exportFindings(cmd, campaign.Folder, chosen, *export, *asJSON)
			}
			return errors.Join(err, campaign.Damage)
		}
		if len(args) == 2 {
			return errors.Join(showFinding(cmd, campaign, args[1], *asJSON), campaign.Damage)
		}
		listed := []*store.Finding{}
		for _, finding := range campaign.Findings {
			if finding.Fixed && *all || !finding.Fixed && (campaign.Fresh == nil || campaign.Fresh[finding.ID]) {
				listed = append(listed, finding)
			}
		}
		if *asJSON {
			return errors.Join(printJSON(cmd, listed), campaign.Damage)
		}
		shown, wraps := report.Fold(listed, *all)
		for _, finding := range shown {
			report.PrintFinding(cmd.OutOrStdout(), campaign.Folder, finding)
		}
		if *all {
			for _, flaky := range campaign.Flaky {
				fmt.Fprintf(cmd.OutOrStdout(), "set apart: %s\n    %s\n", report.Text(flaky.Message), report.Text(campaign.Folder.FlakyPath(flaky.ID)))
			}
		}
		tally := report.Tally(shown)
		if hidden := len(campaign.Findings) - len(listed); hidden > 0 {
			tally += fmt.Sprintf("; fixed or in the baseline: %d", hidden)
		}
		if len(campaign.Flaky) > 0 {
			tally += fmt.Sprintf("; set apart, unconfirmed: %d", len(campaign.Flaky))
		}
		if campaign.Damage != nil {
			tally += "; more are damaged"
		}
		fmt.Fprint(cmd.OutOrStdout(), tally, "\n", report.WrapsLine(campaign.Folder, wraps))
		return campaign.Damage
	}
	return cmd
}

func showFinding(cmd *cobra.Command, campaign *report.Campaign, id string, asJSON bool) error {
	finding, err := store.Select(campaign.Findings, id)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd, finding)
	}
	report.PrintDetails(cmd.OutOrStdout(), campaign.Folder, finding, campaign.Harness())
	return nil
}

// listsWraps reports whether harmless wraps fail the command, and so must be shown.
func (f *findingFlags) listsWraps() bool { return f.threshold == program.Low }

// loadCampaign loads the flags, and reads a campaign folder through them.
func (f *findingFlags) loadCampaign(cmd *cobra.Command, dir string) (*report.Campaign, error) {
	if err := f.load(cmd); err != nil {
		return nil, err
	}
	folder, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	campaign, err := report.Load(folder)
	printNotes(cmd, folder)
	if err != nil {
		return nil, err
	}
	campaign.Findings = f.audible(folder, campaign.Findings)
	if f.baselineDir != "" {
		campaign.Fresh = map[string]bool{}
		for _, finding := range finding.NewSince(f.baseline, campaign.Findings) {
			campaign.Fresh[finding.ID] = true
		}
	}
	return campaign, nil
}
