package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"lurcher/internal/report"
	"lurcher/internal/store"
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
		if campaign.Gap != nil {
			note(cmd, "no coverage or blockers: "+campaign.Gap.Error())
		}
		if *root != "" {
			if campaign.Root, err = filepath.Abs(*root); err != nil {
				return err
			}
		}
		if err := errors.Join(writeReport(cmd, *html, campaign.WriteHTML), writeReport(cmd, *sarif, campaign.WriteSARIF)); err != nil {
			return err
		}
		if *asJSON {
			blockers := []report.Blocker{}
			if campaign.Coverage != nil {
				blockers = campaign.Coverage.Blockers(10 * printedBlockers)
			}
			return printJSON(cmd, struct {
				Campaign store.Campaign   `json:"campaign"`
				Stats    store.Stats      `json:"stats"`
				Findings []*store.Finding `json:"findings"`
				Flaky    []*store.Finding `json:"flaky"`
				Blockers []report.Blocker `json:"blockers"`
			}{campaign.Folder.Campaign, campaign.Stats, campaign.Findings, campaign.Flaky, blockers})
		}
		if *html == "" && *sarif == "" {
			campaign.PrintSummary(cmd.OutOrStdout(), printedBlockers)
		}
		return nil
	}
	return cmd
}

// writeReport makes the whole report before it touches an older one at path.
func writeReport(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	switch path {
	case "":
		return nil
	case "-":
		return write(cmd.OutOrStdout())
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := os.WriteFile(path, content.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write the report (%w): name a file in a folder that you can write in", err)
	}
	note(cmd, "wrote "+path)
	return nil
}
