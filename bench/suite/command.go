package suite

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
)

// Command builds targets without measuring anything.
func Command(b *Builder) *cobra.Command {
	cmd := &cobra.Command{Use: "build", Short: "Build targets and their seeds, and print their paths", Args: cobra.NoArgs}
	flavours := slices.Sorted(maps.Keys(compilerFlags))
	names := AddTargetsFlag(cmd)
	flavourNames := cmd.Flags().StringSliceP("flavours", "f", []string{string(WithLurcher)}, fmt.Sprint("some of ", flavours))
	jobs := cmd.Flags().IntP("jobs", "j", runtime.NumCPU(), "builds at a time")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := Select(*names, slices.Concat(Buggy, Mended))
		if err != nil {
			return err
		}
		chosen, err := SelectNamed("flavour", flavours, func(f Flavour) string { return string(f) }, *flavourNames)
		if err != nil {
			return err
		}
		if *jobs < 1 {
			return fmt.Errorf("--jobs %d: give 1 or more", *jobs)
		}
		group, ctx := errgroup.WithContext(cmd.Context())
		group.SetLimit(*jobs)
		for _, target := range targets {
			for _, flavour := range chosen {
				group.Go(func() error {
					seeds, err := b.Seeds(ctx, target)
					if err != nil {
						return err
					}
					program, err := b.Program(ctx, target, flavour)
					if err == nil {
						fmt.Printf("%s\t%s\n", program, seeds)
					}
					return err
				})
			}
		}
		return group.Wait()
	}
	return cmd
}
