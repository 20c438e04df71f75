// Bench measures Lurcher on real programs from Debian's source packages, which
// it builds outside the checkout. Run it from the checkout: go run ./bench --help
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"lurcher/bench/alarms"
	"lurcher/bench/bugs"
	"lurcher/bench/cache"
	"lurcher/bench/changes"
	"lurcher/bench/cluster"
	"lurcher/bench/deriving"
	"lurcher/bench/projects"
	"lurcher/bench/sight"
	"lurcher/bench/solver"
	"lurcher/bench/speed"
	"lurcher/bench/startup"
	"lurcher/bench/suite"
	"lurcher/bench/tracer"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	b := new(suite.Builder)
	root := &cobra.Command{
		Use:           "bench",
		Short:         "Measure Lurcher on real programs",
		Long:          "Sources, builds and results go to $LURCHER_BENCH_DIR, or else to the user's cache folder.\n'make bench-packages' installs the tools that the builds need.",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			b.Folder, err = cache.Open()
			return err
		},
	}
	root.PersistentFlags().StringVar(&b.LurcherPath, "lurcher", "", "the lurcher program (default: built from this checkout)")
	root.AddCommand(
		alarms.Command(b),
		bugs.Command(b),
		changes.Command(b),
		cluster.Command(b), cluster.ServerCommand(),
		deriving.Command(b), deriving.ChecksCommand(b),
		projects.Command(b),
		sight.Command(b),
		solver.Command(b),
		speed.Command(b), speed.CostCommand(b), speed.CycleCommand(),
		startup.Command(b),
		suite.Command(b),
		tracer.Command(b),
	)
	return root
}
