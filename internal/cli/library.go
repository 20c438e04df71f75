package cli

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/report"
)

// listFunctions is `lurcher checks` for a library.
func listFunctions(cmd *cobra.Command, survey *derive.Survey, asJSON bool) error {
	for _, name := range []string{"all", "checks", "suppressions"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s chooses among a program's checks, and %s is a library: drop the flag, or name a program that is linked with it", name, survey.Path)
		}
	}
	if asJSON {
		return printJSON(cmd, survey.Functions)
	}
	note(cmd, fmt.Sprintf("the public functions of %s, with the checks behind each", survey.Path))
	out := bufio.NewWriter(cmd.OutOrStdout())
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, function := range survey.Functions {
		fmt.Fprintf(table, "%d\t%s\t%s\n", function.Checks, report.Position(function.Position), report.Text(function.Name))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return out.Flush()
}

// refuseLibrary fails if path is a library, after it has printed a harness to start from.
func refuseLibrary(cmd *cobra.Command, path string) error {
	survey, err := derive.SurveyLibrary(cmd.Context(), path)
	if err != nil || survey == nil {
		return err
	}
	compiler, source, libraries := "lurcher-cc", "harness.c", []string{survey.Path}
	if survey.CXX {
		compiler = "lurcher-c++"
	}
	if survey.Word != program.Word64 {
		compiler += " " + survey.Word.Flag
	}
	if survey.Shared {
		folder, err := filepath.Abs(filepath.Dir(survey.Path))
		if err != nil {
			return err
		}
		libraries = append(libraries, "-Wl,-rpath,"+folder)
	}
	link := func(sources ...string) string {
		return fmt.Sprintf("%s -O2 -fsanitize=fuzzer %s -o harness", compiler, report.ShellCommand(slices.Concat(sources, libraries)...))
	}
	const problem = "%s is a library, and needs a harness: a function LLVMFuzzerTestOneInput that passes it an input."
	starter := survey.Starter
	switch {
	case survey.HasHarness:
		return fmt.Errorf("%s holds a harness, but is no program yet: link it, as in %s", path, link())
	case starter == nil:
		return fmt.Errorf(problem+" None of its public functions seems to take a buffer: choose one from what '%s' lists",
			path, report.ShellCommand("lurcher", "checks", path))
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), starter.Source); err != nil {
		return err
	}
	if starter.CXX {
		source = "harness.cc"
	}
	sources := []string{source}
	if survey.CXX && !starter.CXX {
		sources = []string{"-x", "c", source, "-x", "none"}
	}
	fuzz := "lurcher fuzz -o out -- ./harness"
	if starter.Leaks {
		fuzz = "lurcher fuzz -o out --checks=-leak -- ./harness  # until the harness frees the result"
	}
	return fmt.Errorf(problem+"\nOne for %s is on standard output. Save it as %s, check its arguments, and run:\n  %s\n  %s",
		path, report.Text(starter.Function.Name), source, link(sources...), fuzz)
}
