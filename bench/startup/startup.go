// Package startup measures how start-up grows with the number of seeds.
package startup

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/campaign"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

// Command is the startup command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "startup",
		Short: "Measure start-up time and memory as the seeds grow tenfold",
		Long: `The seeds are the target's own, each with one byte changed and a number appended.
Start-up lasts until every seed has run. Memory is the peak of Lurcher's own process.`,
		Args: cobra.NoArgs,
	}
	name := cmd.Flags().StringP("target", "t", "libpng", "the target")
	fewer := cmd.Flags().Int("seeds", 10000, "the smaller number of seeds")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx := cmd.Context()
		c, err := campaign.Prepare(ctx, b, *name)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(c.Dir)) }()
		originals, err := b.SeedFiles(ctx, c.Target)
		if err != nil {
			return err
		}
		counts := [2]int{*fewer, 10 * *fewer}
		for _, count := range counts {
			if err := writeVariants(originals, filepath.Join(c.Dir, strconv.Itoa(count)), count); err != nil {
				return err
			}
		}
		table := figure.NewTable(c.Target.Name, fmt.Sprint("Seconds, ", counts[0], " seeds"), fmt.Sprint(counts[1], " seeds"), "Growth",
			fmt.Sprint("MiB, ", counts[0], " seeds"), fmt.Sprint(counts[1], " seeds"), "Growth")
		for _, mode := range []struct {
			title, out string
			flags      []string
		}{
			{"`fuzz`", "default", nil},
			{"`fuzz --no-mutate`, which keeps every seed", "all", []string{"--no-mutate"}},
			{"`fuzz`, resuming that corpus", "all", nil},
		} {
			var seconds, memory [2]float64
			for i, count := range counts {
				process.Progress("%s, %d seeds", mode.title, count)
				seeds := filepath.Join(c.Dir, strconv.Itoa(count))
				if seconds[i], memory[i], err = startUp(ctx, c, seeds+mode.out, append(mode.flags, "-i", seeds)); err != nil {
					return err
				}
			}
			table.Add(mode.title, figure.Ratio(seconds[0]), figure.Ratio(seconds[1]), figure.Count(seconds[1]/seconds[0]),
				int(memory[0]), int(memory[1]), figure.Count(memory[1]/memory[0]))
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

func writeVariants(originals []string, dir string, count int) error {
	random := rand.New(rand.NewPCG(1, 1))
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for first, file := range originals {
		original, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for i := first; i < count; i += len(originals) {
			data := binary.LittleEndian.AppendUint32(slices.Clone(original), uint32(i))
			data[random.IntN(len(original))] = byte(random.Uint32())
			if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), data, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// startUp runs a session on one core until its seeds have run.
func startUp(ctx context.Context, c *campaign.Launcher, out string, flags []string) (seconds, memory float64, err error) {
	cores, err := process.UsableCores()
	if err != nil {
		return 0, 0, err
	}
	earlier, _ := campaign.ReadStats(out) // a new campaign has none
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := c.Command(running, cores[:1], out, flags...)
	err = process.Logged(cmd, out+".log", func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for seconds == 0 {
			select {
			case err := <-ended:
				return errors.Join(errors.New("the campaign ended before its seeds had run"), err)
			case <-time.After(100 * time.Millisecond):
			}
			if stats, err := campaign.ReadStats(out); err == nil && stats.Seconds > earlier.Seconds {
				seconds = stats.StartupSeconds
			}
		}
		_, memory, err = process.Usage(cmd.Process.Pid)
		stop()
		<-ended
		return err
	})
	return seconds, memory, err
}
