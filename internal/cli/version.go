package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"lurcher/internal/store"
)

func init() { register(newVersionCommand) }

// release is set by the Makefile.
var release = "unreleased"

// versionSummary is what `lurcher version` prints.
type versionSummary struct {
	Version string `json:"version"`
	// Commit is empty unless the program was built in a git checkout.
	Commit         string `json:"commit"`
	Modified       bool   `json:"modified"`
	Go             string `json:"go"`
	CampaignFormat int    `json:"campaign_format"`
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print Lurcher's version", Example: "  lurcher version --json", Args: arguments(0, 0)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		summary := summariseVersion()
		if *asJSON {
			return printJSON(cmd, summary)
		}
		fmt.Fprintln(cmd.OutOrStdout(), summary)
		return nil
	}
	return cmd
}

func summariseVersion() versionSummary {
	summary := versionSummary{Version: release, Go: runtime.Version(), CampaignFormat: store.Format}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				summary.Commit = setting.Value
			case "vcs.modified":
				summary.Modified = setting.Value == "true"
			}
		}
	}
	return summary
}

func (v versionSummary) String() string {
	commit := ""
	if v.Modified {
		commit = fmt.Sprintf("commit %.12s with changes, ", v.Commit)
	} else if v.Commit != "" {
		commit = fmt.Sprintf("commit %.12s, ", v.Commit)
	}
	return fmt.Sprintf("lurcher %s (%s%s, campaign format %d)", v.Version, commit, v.Go, v.CampaignFormat)
}
