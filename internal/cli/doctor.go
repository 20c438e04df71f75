package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lurcher/internal/doctor"
	"lurcher/internal/report"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check this machine, and say how to mend it",
		Example: "  lurcher doctor\n  LURCHER_CLANG=clang-16 lurcher doctor",
		Long: "Looks for each tool and library that Lurcher uses, then builds and runs a small program.\n" +
			"The exit status is 2 if something that Lurcher needs is missing. A warning costs only a feature or speed.",
		Args: arguments(0, 0),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result := doctor.Examine(cmd.Context())
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		var err error
		if *asJSON {
			err = printJSON(cmd, result)
		} else {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, item := range result.Items {
				// A compiler's complaints take several lines.
				for i, line := range strings.Split(item.Detail, "\n") {
					if i > 0 {
						item.Status, item.Name = "", ""
					}
					fmt.Fprintf(table, "%s\t%s\t%s\n", item.Status, item.Name, report.Text(line))
				}
			}
			err = table.Flush()
		}
		if err == nil && !result.OK {
			return exitStatus(exitTrouble)
		}
		return err
	}
	return cmd
}
