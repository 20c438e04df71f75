package speed

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"lurcher/bench/figure"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
)

// CostCommand is the cost command.
func CostCommand(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cost COMMIT",
		Short: "Compare the fuzz program's time for a run with a commit's, beside the cost of ASan",
		Long: `The fuzz programs of the checkout and of the commit go round one list of inputs,
as in 'speed', each in its default mode. Then AFL++ does, with ASan and without.`,
		Args: cobra.ExactArgs(1),
	}
	names := suite.AddTargetsFlag(cmd)
	m := addMethodFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := suite.Select(*names, suite.Buggy)
		if err != nil {
			return err
		}
		earlier, err := b.AtCommit(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		table := figure.NewTable("Runs a second", args[0], "The checkout", "Cost", "AFL++", "With ASan", "Cost")
		var costs [2][]float64
		for _, target := range targets {
			pairs, err := costPairs(cmd.Context(), earlier, b, target)
			if err != nil {
				return err
			}
			row := []any{target.Name}
			for i, pair := range pairs {
				rates, err := m.measure(cmd.Context(), b, target, pair[:]...)
				if err != nil {
					return err
				}
				cost := figure.Median(rates[0]) / figure.Median(rates[1])
				costs[i] = append(costs[i], cost)
				row = append(row, figure.Spread(rates[0]), figure.Spread(rates[1]), figure.Ratio(cost))
			}
			table.Add(row...)
		}
		table.Add("Geometric mean", "", "", figure.Ratio(figure.GeometricMean(costs[0])), "", "", figure.Ratio(figure.GeometricMean(costs[1])))
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

// costPairs returns Lurcher's sides and then AFL++'s, each with the baseline first.
func costPairs(ctx context.Context, earlier, b *suite.Builder, target suite.Target) (pairs [2][2]side, err error) {
	mode := execute.Rewound
	if target.Harness() {
		mode = execute.Persistent
	}
	self, selfErr := os.Executable()
	derived, deriveErr := b.Derived(ctx, target)
	earlierBench, benchErr := earlier.Bench(ctx)
	earlierDerived, earlierErr := earlier.Derived(ctx, target)
	tools, toolsErr := b.AFLTools(ctx)
	plain, plainErr := aflSide(ctx, b, filepath.Join(tools, "afl-fuzz"), target, suite.AFLPlain)
	checked, checkedErr := aflSide(ctx, b, filepath.Join(tools, "afl-fuzz"), target, suite.AFL)
	return [2][2]side{{lurcherSide(earlierBench, earlierDerived, mode), lurcherSide(self, derived, mode)}, {plain, checked}},
		errors.Join(selfErr, deriveErr, benchErr, earlierErr, toolsErr, plainErr, checkedErr)
}
