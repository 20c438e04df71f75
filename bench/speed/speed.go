// Package speed compares executors on the same inputs.
package speed

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"lurcher/bench/figure"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
)

// Command is the speed command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "speed",
		Short: "Compare runs a second with AFL++ on the same inputs",
		Long: `Both sides go round one list of inputs, at once and each on its own core. Each
run's coverage is judged as in a campaign, but nothing is mutated: afl-fuzz takes
its inputs from a custom mutator, and Lurcher's executor takes them in batches.
AFL++ runs a harness in persistent mode, and forks any other program. Lurcher runs
those both rewound, which is its default, and forked.`,
		Args: cobra.NoArgs,
	}
	names := suite.AddTargetsFlag(cmd)
	m := addMethodFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Mended)
		if err != nil {
			return err
		}
		table := figure.NewTable("Runs a second", "Lurcher's mode", "Lurcher", "AFL++", "Ratio")
		ratios := map[execute.Mode][]float64{}
		for _, target := range targets {
			modes := []execute.Mode{execute.Rewound, execute.Forked}
			if target.Harness() {
				modes = []execute.Mode{execute.Persistent}
			}
			self, selfErr := os.Executable()
			derived, deriveErr := b.Derived(cmd.Context(), target)
			peer, peerErr := aflSide(cmd.Context(), b, "afl-fuzz", target, suite.AFLChecks)
			if err := errors.Join(selfErr, deriveErr, peerErr); err != nil {
				return err
			}
			for _, mode := range modes {
				rates, err := m.measure(cmd.Context(), b, target, lurcherSide(self, derived, mode), peer)
				if err != nil {
					return err
				}
				ratio := figure.Median(rates[0]) / figure.Median(rates[1])
				ratios[mode] = append(ratios[mode], ratio)
				table.Add(target.Name, mode.String(), figure.Spread(rates[0]), figure.Spread(rates[1]), figure.Ratio(ratio))
			}
		}
		for _, mode := range []execute.Mode{execute.Rewound, execute.Forked, execute.Persistent} {
			if len(ratios[mode]) > 0 {
				table.Add("Geometric mean", mode.String(), "", "", figure.Ratio(figure.GeometricMean(ratios[mode])))
			}
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}
