package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

func init() { register(newChecksCommand) }

var verdictNames = []string{string(program.Unreached), string(program.Reached), string(program.Infeasible), string(program.Triggered)}

func newChecksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checks PROG|LIBRARY|DIR",
		Short: "List a program's checks, or a campaign's with their verdicts",
		Long: `List each check's position and kind and, for a campaign folder, its verdict:
unreached, reached, infeasible or triggered. Infeasible holds for the paths
tried, and does not mean safe. For a static or shared library, list its public
functions, those with the most checks behind them first.`,
		Example: `  lurcher checks ./readelf
  lurcher checks libpng.a
  lurcher checks out --verdict reached --checks array-bounds`,
		Args: arguments(1, 1),
	}
	var gate findingFlags
	gate.addFilter(cmd)
	asJSON := addJSONFlag(cmd)
	all := cmd.Flags().Bool("all", false, "list the checks that were proven unable to fail too")
	verdict := cmd.Flags().String("verdict", "", "only the checks with this `verdict`")
	completeWith(cmd, "verdict", verdictNames...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *verdict != "" && !slices.Contains(verdictNames, *verdict):
			return fmt.Errorf("unknown verdict %q: use one of %s", *verdict, strings.Join(verdictNames, ", "))
		case *verdict != "" && !store.IsCampaign(args[0]):
			return fmt.Errorf("only a campaign has verdicts, and %s is none: name the folder given to lurcher fuzz -o", args[0])
		}
		if survey, err := derive.SurveyLibrary(cmd.Context(), args[0]); err != nil {
			return err
		} else if survey != nil {
			return listFunctions(cmd, survey, *asJSON)
		}
		coverage, name, err := loadChecks(cmd, &gate, args[0])
		if err != nil {
			return err
		}
		rows := slices.DeleteFunc(coverage.Checks(*all), func(row report.CheckRow) bool {
			check := program.Check{Kind: row.Kind, Pos: row.Position, Function: row.Function, Operator: row.Operator}
			return *verdict != "" && string(row.Verdict) != *verdict || gate.filter.Silences(finding.OfCheck(&check), name)
		})
		if *asJSON {
			return printJSON(cmd, rows)
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
		for _, row := range rows {
			fmt.Fprintf(table, "%s\v%s\v%s\v%s\n", report.Position(row.Position), report.Text(string(row.Kind)), row.Status(), report.Text(row.Function))
		}
		if err := table.Flush(); err != nil {
			return err
		}
		return out.Flush()
	}
	return cmd
}

// loadChecks reads a campaign folder or derives a program's manifest, and gives the program's name.
func loadChecks(cmd *cobra.Command, gate *findingFlags, path string) (*report.Coverage, string, error) {
	if store.IsCampaign(path) {
		campaign, err := gate.loadCampaign(cmd, path)
		if err != nil {
			return nil, "", err
		}
		return campaign.Coverage, filepath.Base(campaign.Folder.Campaign.Command[0]), errors.Join(campaign.Gap, campaign.Damage)
	}
	if err := gate.load(cmd); err != nil {
		return nil, "", err
	}
	if !mayBeProgram(path) {
		return nil, "", fmt.Errorf("%s is neither a program nor a campaign folder: name a program built with lurcher cc, or the folder given to lurcher fuzz -o", path)
	}
	build, err := derive.Derive(cmd.Context(), path, derive.Options{Need: derive.ManifestOnly, Progress: noter(cmd)})
	if err != nil {
		return nil, "", err
	}
	return report.NewCoverage(build.Manifest, nil, nil), build.Name, nil
}

// mayBeProgram reports whether path is a file, a command or a folder from lurcher build.
func mayBeProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		_, err = exec.LookPath(path)
	} else if info.IsDir() {
		_, err = os.Stat(filepath.Join(path, program.ManifestName))
	}
	return err == nil
}
