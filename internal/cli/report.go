package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/internal/report"
)

func init() { register(newReportCommand) }

func newReportCommand() *cobra.Command {
	const printedBlockers = 10
	cmd := &cobra.Command{
		Use:   "report DIR [--html FILE] [--sarif FILE] [--lcov FILE]",
		Short: "Summarise a campaign, or write it as HTML, SARIF or LCOV",
		Long: `Print a campaign's totals and its blockers: the branches whose other side was
never taken and that guard the most checks. Then list the public functions that
no harness reaches. With --html, --sarif or --lcov, write those reports
instead. The campaign may be running.`,
		Example: `  lurcher report out
  lurcher report out --html report.html --sarif lurcher.sarif
  lurcher report out --lcov out.info
  genhtml --branch-coverage out.info -o coverage`,
		Args: arguments(1, 1),
	}
	var gate findingFlags
	gate.addFilter(cmd)
	gate.addBaseline(cmd)
	cmd.Flags().StringVar(&gate.failOn, "fail-on", "medium", "the `severity` that the campaign fails on: with low, harmless wraps are reported too")
	completeWith(cmd, "fail-on", "high", "medium", "low", "none")
	asJSON := addJSONFlag(cmd)
	html := cmd.Flags().String("html", "", "write a self-contained page to this `file`; - is standard output")
	sarif := cmd.Flags().String("sarif", "", "write SARIF 2.1.0 to this `file`; - is standard output")
	lcov := cmd.Flags().String("lcov", "", "write the coverage of lines and branches to this `file`, for genhtml; - is standard output")
	root := cmd.Flags().String("root", "", "the `folder` that source paths are relative to (default: the repository)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		toOutput := slices.DeleteFunc([]string{*html, *sarif, *lcov}, func(name string) bool { return name != "-" })
		if len(toOutput) > 1 || len(toOutput) == 1 && *asJSON {
			return errors.New("only one of --html, --sarif, --lcov and --json can go to standard output: name a file")
		}
		campaign, err := gate.loadCampaign(cmd, args[0])
		if err != nil {
			return err
		}
		// Code scanning would close the alert of a finding that is left out.
		if campaign.Damage != nil {
			return campaign.Damage
		}
		campaign.ListWraps = gate.listsWraps()
		if campaign.Gap != nil {
			note(cmd, "no coverage or blockers: "+campaign.Gap.Error())
		}
		if *root != "" {
			if campaign.Root, err = filepath.Abs(*root); err != nil {
				return err
			}
		}
		if err := writeReports(cmd, campaign, *html, *sarif, *lcov); err != nil {
			return err
		}
		if *asJSON {
			whole, err := campaign.JSON(10 * printedBlockers)
			if err != nil {
				return err
			}
			return printJSON(cmd, whole)
		}
		if *html == "" && *sarif == "" && *lcov == "" {
			campaign.PrintSummary(cmd.OutOrStdout(), printedBlockers)
		}
		return nil
	}
	return cmd
}

// writeReports checks every path and makes every report before it touches a file.
func writeReports(cmd *cobra.Command, campaign *report.Campaign, html, sarif, lcov string) error {
	type pending struct {
		flag, name string
		file       outputFile
		content    bytes.Buffer
	}
	trouble := func(name string, err error) error {
		return fmt.Errorf("cannot write the report to %s (%w): name a new file or an earlier report, in a folder that you can write in", name, err)
	}
	page, log, coverage := &pending{flag: "--html", name: html}, &pending{flag: "--sarif", name: sarif}, &pending{flag: "--lcov", name: lcov}
	all := []*pending{page, log, coverage}
	for i, r := range all {
		if r.name == "" || r.name == "-" {
			continue
		}
		var err error
		if r.file, err = findOutput(r.name, func(_ string, content []byte) bool { return report.IsReport(content) }); err != nil {
			return trouble(r.name, err)
		}
		for _, other := range all[:i] {
			if other.file == r.file && !r.file.stream {
				return fmt.Errorf("%s and %s both name %s: give each a file of its own", other.flag, r.flag, other.name)
			}
		}
	}
	if html != "" {
		if err := campaign.WriteHTML(&page.content); err != nil {
			return err
		}
	}
	if sarif != "" {
		leftOut, err := campaign.WriteSARIF(&log.content)
		if err != nil {
			return err
		}
		if leftOut > 0 {
			note(cmd, fmt.Sprintf("the %d least severe findings are left out of the SARIF, which code scanning would else refuse", leftOut))
		}
	}
	if lcov != "" {
		missing, err := campaign.WriteLCOV(&coverage.content, cmd.Flags().Changed("root"))
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			note(cmd, "left out of the coverage, since they cannot be read: "+strings.Join(missing, ", "))
		}
	}
	for _, r := range all {
		switch r.name {
		case "":
		case "-":
			if _, err := r.content.WriteTo(cmd.OutOrStdout()); err != nil {
				return err
			}
		default:
			if err := r.file.write(r.content.Bytes()); err != nil {
				return trouble(r.name, err)
			}
			note(cmd, "wrote "+r.name)
		}
	}
	return nil
}
