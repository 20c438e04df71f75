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
)

var commands []func(*Cache) *cobra.Command

// register adds a subcommand. Each subcommand's file calls it from init. The
// cache is ready by the time that the subcommand runs.
func register(command func(*Cache) *cobra.Command) { commands = append(commands, command) }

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
	cache := new(Cache)
	root := &cobra.Command{
		Use:               "bench",
		Short:             "Measure Lurcher on real programs",
		Long:              "Sources, builds and results go to $LURCHER_BENCH_DIR, or else to the user's cache folder.\n'make bench-packages' installs the tools that the builds need.",
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return cache.open() },
	}
	root.PersistentFlags().StringVar(&cache.lurcher, "lurcher", "", "the lurcher program (default: built from this checkout)")
	for _, command := range commands {
		root.AddCommand(command(cache))
	}
	return root
}

// progress tells the user what is going on; results go to standard output.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
