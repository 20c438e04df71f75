package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/report"
)

func init() { register(newBuildCommand) }

// buildSummary is what `lurcher build` prints.
type buildSummary struct {
	BuildID        string   `json:"build_id"`
	Fuzz           string   `json:"fuzz"`
	Trace          string   `json:"trace"`
	Sanitize       string   `json:"sanitize"`
	Uninit         string   `json:"uninit"`
	Functions      int      `json:"functions"`
	Edges          int      `json:"edges"`
	Checks         int      `json:"checks"`
	Optimised      int      `json:"checks_optimised_away"`
	Pruned         int      `json:"checks_pruned"`
	Tokens         int      `json:"tokens"`
	Uninstrumented []string `json:"uninstrumented"`
}

func newBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build PROG -o DIR",
		Short: "Export a program's derived programs",
		Long: "Writes DIR/fuzz, DIR/trace, DIR/sanitize, DIR/uninit and their manifest. Other commands accept\n" +
			"DIR in place of the program, and AFL++ can run DIR/fuzz.",
		Example: "  lurcher build ./readelf -o derived\n  afl-fuzz -i seeds -o sync -- derived/fuzz -a @@",
	}
	output := cmd.Flags().StringP("output", "o", "", "the `folder` to write")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || *output == "" {
			return errors.New("name one program and a folder: use 'lurcher build PROG -o DIR'")
		}
		if err := refuseLibrary(cmd, args[0]); err != nil {
			return err
		}
		build, err := derive.Derive(cmd.Context(), args[0], derive.Options{Progress: noter(cmd)})
		if err != nil {
			return err
		}
		if err := derive.Export(build, *output); err != nil {
			return err
		}
		summary := summariseBuild(&program.Build{Dir: *output, Manifest: build.Manifest})
		if *asJSON {
			return printJSON(cmd, summary)
		}
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "%s\n%s\n%s\n%s\n", summary.Fuzz, summary.Trace, summary.Sanitize, summary.Uninit)
		fmt.Fprintf(out, "%d functions, %d edges, %d checks (%d more optimised away, %d pruned), %d tokens\n",
			summary.Functions, summary.Edges, summary.Checks, summary.Optimised, summary.Pruned, summary.Tokens)
		for _, name := range summary.Uninstrumented {
			fmt.Fprintf(out, "not instrumented: %s\n", report.Text(name))
		}
		return nil
	}
	return cmd
}

func summariseBuild(build *program.Build) buildSummary {
	removals := build.Removals()
	return buildSummary{
		BuildID: build.BuildID, Fuzz: build.Fuzz(), Trace: build.Trace(), Sanitize: build.Sanitize(), Uninit: build.Uninit(),
		Functions: len(build.Funcs), Edges: len(build.Edges) - 1, Tokens: len(build.Tokens),
		Checks: removals[program.Kept], Optimised: removals[program.Optimised], Pruned: removals[program.Pruned],
		Uninstrumented: append([]string{}, build.Uninstrumented...),
	}
}
