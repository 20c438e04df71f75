// Package campaign starts Lurcher's campaigns for the benchmarks that watch them run.
package campaign

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"lurcher/bench/cache"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/store"
)

// Launcher starts campaigns on one target.
type Launcher struct {
	Target suite.Target
	Seeds  string
	// Dir is a temporary folder for the campaigns' own. The caller removes it.
	Dir string

	lurcher, build string
}

// Prepare builds the named target and its seeds.
func Prepare(ctx context.Context, b *suite.Builder, name string) (*Launcher, error) {
	targets, err := suite.Select([]string{name}, nil)
	if err != nil {
		return nil, err
	}
	l := &Launcher{Target: targets[0]}
	if l.build, err = b.Derived(ctx, l.Target); err != nil {
		return nil, err
	}
	if l.lurcher, err = b.Lurcher(ctx); err != nil {
		return nil, err
	}
	if l.Seeds, err = b.Seeds(ctx, l.Target); err != nil {
		return nil, err
	}
	l.Dir, err = os.MkdirTemp(b.Path(), "campaigns")
	return l, err
}

// Command is a campaign in the folder out, with a worker on each of the cores.
func (l *Launcher) Command(ctx context.Context, cores []int, out string, flags ...string) *exec.Cmd {
	cmd := process.Pinned(ctx, cores, slices.Concat(
		[]string{l.lurcher, "fuzz", "--fail-on", "none", "-j", fmt.Sprint(len(cores)), "-o", out},
		flags, []string{"--", l.build}, l.Target.Args))
	cmd.Dir = l.Dir
	return cmd
}

// ReadStats returns the totals of the campaign in the folder out.
func ReadStats(out string) (store.Stats, error) {
	var stats store.Stats
	err := cache.LoadJSON(filepath.Join(out, "stats.json"), &stats)
	return stats, err
}
