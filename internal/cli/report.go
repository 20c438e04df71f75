package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"lurcher/internal/report"
)

func init() { register(newReportCommand) }

func newReportCommand() *cobra.Command {
	const printedBlockers = 10
	cmd := &cobra.Command{
		Use:   "report DIR [--html FILE] [--sarif FILE]",
		Short: "Summarise a campaign, or write it as HTML or SARIF",
		Long: `Print a campaign's totals and its blockers: the branches whose other side was
never taken and that guard the most checks. With --html or --sarif, write those
reports instead. The campaign may be running.`,
		Example: `  lurcher report out
  lurcher report out --html report.html --sarif lurcher.sarif`,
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
	root := cmd.Flags().String("root", "", "the `folder` that source paths are relative to (default: the repository)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *html == "-" && *sarif == "-" || *asJSON && (*html == "-" || *sarif == "-") {
			return errors.New("only one of --html, --sarif and --json can go to standard output: name a file")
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
		if err := writeReports(cmd, campaign, *html, *sarif); err != nil {
			return err
		}
		if *asJSON {
			whole, err := campaign.JSON(10 * printedBlockers)
			if err != nil {
				return err
			}
			return printJSON(cmd, whole)
		}
		if *html == "" && *sarif == "" {
			campaign.PrintSummary(cmd.OutOrStdout(), printedBlockers)
		}
		return nil
	}
	return cmd
}

// writeReports checks both paths and makes both reports before it touches a file.
func writeReports(cmd *cobra.Command, campaign *report.Campaign, html, sarif string) error {
	type pending struct {
		name    string
		file    outputFile
		content bytes.Buffer
	}
	trouble := func(name string, err error) error {
		return fmt.Errorf("cannot write the report to %s (%w): name a new file or an earlier report, in a folder that you can write in", name, err)
	}
	page, log := &pending{name: html}, &pending{name: sarif}
	for _, r := range []*pending{page, log} {
		if r.name == "" || r.name == "-" {
			continue
		}
		var err error
		if r.file, err = findOutput(r.name, func(_ string, content []byte) bool { return report.IsReport(content) }); err != nil {
			return trouble(r.name, err)
		}
	}
	if page.file == log.file && page.file.path != "" && !page.file.stream {
		return fmt.Errorf("--html and --sarif both name %s: give each a file of its own", html)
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
	for _, r := range []*pending{page, log} {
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
