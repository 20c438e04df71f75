// Package cluster measures campaigns of several nodes, and the load on their server.
package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lurcher/bench/campaign"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

// Command is the cluster command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Compare two nodes with two workers, and load a server with simulated nodes",
		Long: `Each trial runs one node with -j 2 on two cores, and then two nodes on one core
each, of which one embeds the server. The last pair's inputs and jobs are then
replayed by simulated nodes, which use the real client but run no program. Every
node claims a job for every input, which is more than real nodes do.`,
		Args: cobra.NoArgs,
	}
	name := cmd.Flags().StringP("target", "t", "libpng", "the target")
	trials := cmd.Flags().Int("trials", 4, "trials of each arrangement")
	limit := cmd.Flags().Duration("time", 15*time.Second, "length of a trial")
	nodes := cmd.Flags().Int("nodes", 100, "simulated nodes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		cores, err := process.UsableCores()
		if err != nil || len(cores) < 2 || *trials < 1 || *nodes < 2 {
			return errors.Join(err, errors.New("two cores, a trial and two nodes are needed"))
		}
		c, err := campaign.Prepare(cmd.Context(), b, *name)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(c.Dir)) }()
		last, err := compareNodes(cmd.Context(), c, cores, *trials, *limit)
		if err != nil {
			return err
		}
		recorded, err := readTraffic(last)
		if err != nil {
			return err
		}
		return loadServer(cmd.Context(), cores[0], c.Dir, recorded, *nodes)
	}
	return cmd
}

// compareNodes prints the comparison, and returns the folders of the last two nodes.
func compareNodes(ctx context.Context, c *campaign.Launcher, cores []int, trials int, limit time.Duration) (pair []string, err error) {
	var runs, edges [2][]float64
	var jobs, twice int
	for trial := range trials {
		process.Progress("trial %d", trial+1)
		folder := func(name string) string { return filepath.Join(c.Dir, fmt.Sprint(name, trial)) }
		flags := []string{"-i", c.Seeds, "--time", limit.String()}
		if _, err := process.Output(c.Command(ctx, cores[:2], folder("single"), flags...)); err != nil {
			return nil, err
		}
		pair = []string{folder("host"), folder("guest")}
		if err := runPair(ctx, c, cores, pair, flags); err != nil {
			return nil, err
		}
		for i, folders := range [][]string{{folder("single")}, pair} {
			var sum, most float64
			for _, out := range folders {
				stats, err := campaign.ReadStats(out)
				if err != nil {
					return nil, err
				}
				sum, most = sum+float64(stats.Execs), max(most, float64(stats.Edges))
				if len(stats.Nodes) > 0 {
					jobs, twice = jobs+int(stats.Nodes[0].Jobs), twice+int(stats.Nodes[0].JobsTwice)
				}
			}
			runs[i], edges[i] = append(runs[i], sum), append(edges[i], most)
		}
	}
	figure.NewTable(fmt.Sprintf("%s, %d trials of %v", c.Target.Name, trials, limit), "Runs", "Share", "Edges", "Solving jobs done twice").
		Add("One node, `-j 2`", figure.Spread(runs[0]), "", figure.Spread(edges[0])).
		Add("Two nodes, one core each", figure.Spread(runs[1]), fmt.Sprintf("%.0f%%", 100*figure.Median(runs[1])/figure.Median(runs[0])),
			figure.Spread(edges[1]), fmt.Sprintf("%d of %d (%.1f%%)", twice, jobs, figure.Percent(twice, jobs))).
		Print(os.Stdout)
	return pair, nil
}

func runPair(ctx context.Context, c *campaign.Launcher, cores []int, pair, flags []string) error {
	host := c.Command(ctx, cores[:1], pair[0], append(flags, "--listen", "127.0.0.1:0")...)
	url, wait, err := startListener(host)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(wait)
	_, err = process.Output(c.Command(ctx, cores[1:2], pair[1], append(flags, "--join", url)...))
	return errors.Join(err, group.Wait())
}

// startListener starts a command that embeds a server, and returns the server's URL.
func startListener(cmd *exec.Cmd) (url string, wait func() error, err error) {
	pipe, err := cmd.StderrPipe()
	if err != nil {
		return "", nil, err
	}
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	var log strings.Builder
	lines := bufio.NewReader(io.TeeReader(pipe, &log))
	wait = func() error {
		_, readErr := io.Copy(io.Discard, lines)
		if err := errors.Join(readErr, cmd.Wait()); err != nil {
			return fmt.Errorf("the server's node: %w\n%s", err, process.LastLines([]byte(log.String())))
		}
		return nil
	}
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return "", nil, errors.Join(errors.New("the server did not start"), wait())
		}
		if _, url, found := strings.Cut(line, "may join at "); found {
			return strings.TrimSpace(url), wait, nil
		}
	}
}
