// Package changes measures how much sooner --diff finds a bug that a commit has just brought in.
package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lurcher/bench/cache"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	shell = `git() { command git -C src -c user.name=bench -c user.email=bench@example.org "$@"; }
compile="$CC $CFLAGS -w -DNDEBUG -I$CONFIGURED/libtiff -I$CONFIGURED/port -Isrc/libtiff -Isrc/port"
`
	// firstCommit makes a repository of tiffcrop's sources, and compiles them.
	firstCommit = shell + `mkdir -p src/tools objects
cp -r "$SRC/tiff/libtiff" "$SRC/tiff/port" src; cp "$SRC/tiff/tools/tiffcrop.c" src/tools
git init -q; git add .; git commit -qm first; git tag first
for file in $(ls src/libtiff/tif_*.c | grep -v win32) src/tools/tiffcrop.c; do $compile -c $file -o objects/$(basename $file).o; done
ar rcs libtiff.a objects/tif_*.o`
	// link builds $OUT/tiffcrop with $FILE as it is now. A copy of the derived programs outlasts their cache.
	link = shell + `$compile -c src/$FILE -o "$OUT/changed.o"
main=objects/tiffcrop.c.o; [ $FILE != tools/tiffcrop.c ] || main=
$compile "$OUT/changed.o" $main libtiff.a -lm -o "$OUT/program"
"$LURCHER" build "$OUT/program" -o "$OUT/tiffcrop"`
	restore = shell + `git checkout -qf first`
	commit  = shell + `git commit -qam change`
)

// bench is one working folder, which keeps the builds between runs.
type bench struct {
	lurcher, dir string
	target       suite.Target
	env          []string
	cores        []int
	limit        time.Duration
}

// Command is the changes command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes [BUG...]",
		Short: "Time --diff against a plain resumed campaign, on ten bugs committed to tiffcrop",
		Long: `Each bug is one commit on top of the same source. Two copies of one campaign then resume side
by side, on a core each, and are timed from their start until they have saved a finding in the new lines.
Deriving is not timed. One that finds nothing is charged the limit.`,
	}
	limit := cmd.Flags().Duration("time", 2*time.Minute, "the limit for each campaign; 0s only builds")
	resume := cmd.Flags().String("campaign", "", "the campaign `folder` to resume (default: two minutes from the target's seeds)")
	cmd.RunE = func(cmd *cobra.Command, names []string) (err error) {
		ctx, chosen := cmd.Context(), bugs
		if len(names) > 0 {
			if chosen, err = suite.SelectNamed("bug", bugs, func(b bug) string { return b.name }, names); err != nil {
				return err
			}
		}
		c, err := open(ctx, b, *limit)
		if err != nil {
			return err
		}
		if *resume == "" && *limit > 0 {
			if *resume, err = c.firstCampaign(ctx, b); err != nil {
				return err
			}
		}
		table := figure.NewTable("Bug", "Function", "Seconds, plain", "With `--diff`", "Times as soon")
		var ratios []float64
		for _, next := range chosen {
			seconds, err := c.race(ctx, next, *resume)
			if err != nil {
				return err
			} else if *limit == 0 {
				continue
			}
			ratios = append(ratios, seconds[0]/seconds[1])
			process.Progress("%s: plain %s, --diff %s", next.name, c.format(seconds[0]), c.format(seconds[1]))
			table.Add(next.name, next.function, c.format(seconds[0]), c.format(seconds[1]), figure.Count(seconds[0]/seconds[1]))
		}
		table.Add("Median", "", "", "", figure.Count(figure.Median(ratios))).Print(os.Stdout)
		return nil
	}
	return cmd
}

func open(ctx context.Context, b *suite.Builder, limit time.Duration) (*bench, error) {
	targets, err := suite.Select([]string{"tiffcrop"}, nil)
	if err != nil {
		return nil, err
	}
	c := &bench{target: targets[0], limit: limit}
	if c.cores, err = process.UsableCores(); err != nil || len(c.cores) < 2 {
		return nil, errors.Join(err, errors.New("the two campaigns need a core each"))
	}
	if c.lurcher, err = b.Lurcher(ctx); err != nil {
		return nil, err
	}
	if c.env, err = b.ScriptEnv(ctx, c.target); err != nil {
		return nil, err
	}
	digest, err := cache.DigestFile(c.lurcher)
	if err != nil {
		return nil, err
	}
	c.dir = b.Path("changes", digest)
	return c, cache.Once(c.dir, func() error { return c.script(ctx, firstCommit) })
}

func (c *bench) script(ctx context.Context, text string, env ...string) error {
	return process.Script(ctx, text, c.dir, filepath.Join(c.dir, "build.log"), slices.Concat(c.env, env, []string{"LURCHER=" + c.lurcher}))
}

// commit puts a bug into the source, and returns its program and its first line.
func (c *bench) commit(ctx context.Context, next bug) (build string, line int, err error) {
	if err := c.script(ctx, restore); err != nil {
		return "", 0, err
	}
	path := filepath.Join(c.dir, "src", next.file)
	text, err := os.ReadFile(path)
	if err != nil {
		return "", 0, err
	}
	start := regexp.MustCompile(`(?m)^(\w.*[ *])?` + next.function + `\([^;{]*\)\s*\{.*\n`).FindIndex(text)
	if start == nil {
		return "", 0, fmt.Errorf("%s does not define %s", path, next.function)
	}
	before, after := string(text[:start[1]]), string(text[start[1]:])
	if err := os.WriteFile(path, []byte(before+"{ "+next.code+" }\n"+after), 0o644); err != nil {
		return "", 0, err
	}
	if err := c.script(ctx, commit); err != nil {
		return "", 0, err
	}
	out := filepath.Join(c.dir, "programs", cache.Digest(next.function, next.code))
	err = cache.Once(out, func() error {
		process.Progress("building %s", next.function)
		return c.script(ctx, link, "OUT="+out, "FILE="+next.file)
	})
	// Built earlier, it would look older than its source.
	now := time.Now()
	build = filepath.Join(out, "tiffcrop")
	return build, strings.Count(before, "\n") + 1, errors.Join(err, os.Chtimes(build, now, now))
}

func (c *bench) fuzz(out, build string, flags ...string) []string {
	return slices.Concat([]string{c.lurcher, "fuzz", "-j", "1", "--fail-on", "none", "-o", out}, flags, []string{"--", build}, c.target.Args)
}

// firstCampaign fuzzes the source without a bug.
func (c *bench) firstCampaign(ctx context.Context, b *suite.Builder) (string, error) {
	dir := filepath.Join(c.dir, "first")
	out := filepath.Join(dir, "out")
	return out, cache.Once(dir, func() error {
		seeds, err := b.Seeds(ctx, c.target)
		if err != nil {
			return err
		}
		build, _, err := c.commit(ctx, bug{file: bugs[0].file, function: bugs[0].function})
		if err != nil {
			return err
		}
		cmd := process.Pinned(ctx, c.cores[:1], c.fuzz(out, build, "-i", seeds, "--time", "2m"))
		cmd.Dir = dir
		return process.Logged(cmd, out+".log", cmd.Run)
	})
}

// race gives the seconds without --diff and with it.
func (c *bench) race(ctx context.Context, next bug, campaign string) (seconds [2]float64, err error) {
	build, first, err := c.commit(ctx, next)
	if err != nil || c.limit == 0 {
		return seconds, err
	}
	isBug := func(f *store.Finding) bool {
		return strings.HasSuffix(f.File, next.file) && f.Line >= first && f.Line <= first+strings.Count(next.code, "\n") && !f.Fixed &&
			f.Severity > program.Low && strings.HasPrefix(f.File, c.dir)
	}
	dir := filepath.Join(c.dir, "runs", next.name)
	outs := [2]string{filepath.Join(dir, "plain"), filepath.Join(dir, "diff")}
	if err := errors.Join(cache.EmptyFolder(dir), os.CopyFS(outs[0], os.DirFS(campaign)), os.CopyFS(outs[1], os.DirFS(campaign))); err != nil {
		return seconds, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, flags := range [][]string{nil, {"--diff", "first"}} {
		group.Go(func() (err error) {
			seconds[i], err = c.timeUntil(ctx, c.cores[i], outs[i], c.fuzz(outs[i], build, flags...), isBug)
			return err
		})
	}
	err = group.Wait()
	return seconds, err
}

func (c *bench) timeUntil(ctx context.Context, core int, out string, command []string, isBug func(*store.Finding) bool) (seconds float64, err error) {
	folder, err := store.Open(out)
	if err != nil {
		return 0, err
	}
	running, stop := context.WithTimeout(ctx, c.limit)
	defer stop()
	cmd := process.Pinned(running, []int{core}, command)
	cmd.Dir, seconds = filepath.Dir(out), c.limit.Seconds()
	err = process.Logged(cmd, out+".log", func() error {
		began, ended := time.Now(), make(chan error, 1)
		go func() { ended <- cmd.Run() }()
		for {
			select {
			case err := <-ended:
				if running.Err() != nil { // its status tells only of the interrupt
					return ctx.Err()
				}
				return errors.Join(errors.New("the campaign ended by itself"), err)
			case <-time.After(100 * time.Millisecond):
			}
			if findings, _ := folder.SoundFindings(); running.Err() == nil && slices.ContainsFunc(findings, isBug) {
				seconds = time.Since(began).Seconds()
				stop()
			}
		}
	})
	return seconds, err
}

func (c *bench) format(seconds float64) string {
	if seconds >= c.limit.Seconds() {
		return "over " + figure.Count(seconds)
	}
	return figure.Count(seconds)
}
