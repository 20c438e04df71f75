package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// side is one runner in a race: a fuzzer's name and any flags for it, such as
// "lurcher --policy random".
type side string

// The fuzzers that a side may name.
const (
	lurcherSide = "lurcher"
	peerSide    = "afl"
	// verifySide is lurcher verify on what the peer kept in the same trial.
	verifySide = "verify"
)

func parseSide(text string) (side, error) {
	words := strings.Fields(text)
	if len(words) == 0 || !slices.Contains([]string{lurcherSide, peerSide, verifySide}, words[0]) {
		return "", fmt.Errorf("side %q: start it with lurcher, afl or verify", text)
	}
	return side(strings.Join(words, " ")), nil
}

func (s side) fuzzer() string  { return strings.Fields(string(s))[0] }
func (s side) flags() []string { return strings.Fields(string(s))[1:] }
func (s side) folder() string  { return strings.NewReplacer(" ", "_", "/", "_").Replace(string(s)) }

// plotted is false for a side with flags, whose coverage is taken only at the end.
func (s side) plotted() bool { return len(s.flags()) == 0 }

var jobsFlag = regexp.MustCompile(` (?:-j|--jobs)[ =]?(\d+)`)

// cores is 1 unless the side's flags ask for more workers.
func (s side) cores() int {
	if match := jobsFlag.FindStringSubmatch(string(s)); match != nil {
		if n, err := strconv.Atoi(match[1]); err == nil {
			return max(1, n)
		}
	}
	return 1
}

// peerEnvironment is AFL++'s advice for short runs, and what lets it start
// with no kernel setting changed. Its input file belongs in memory.
func peerEnvironment(scratch string) []string {
	return []string{
		"AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1",
		"AFL_FAST_CAL=1", "AFL_TMPDIR=" + scratch,
	}
}

// commandLine builds what a heat needs and returns the fuzzer's command.
func (c *Cache) commandLine(ctx context.Context, h heat) ([]string, error) {
	seeds, err := c.Seeds(ctx, h.target)
	if err != nil {
		return nil, err
	}
	var words []string
	var program string
	if h.side.fuzzer() == peerSide {
		if program, err = c.Program(ctx, h.target, AFL); err != nil {
			return nil, err
		}
		logger, err := c.Program(ctx, h.target, CmpLog)
		if err != nil {
			return nil, err
		}
		words = []string{"afl-fuzz", "-i", seeds, "-o", h.out(), "-c", logger}
		tokens, err := c.peerDictionary(h.target, program)
		if err != nil {
			return nil, err
		}
		words = append(words, "-x", tokens)
	} else {
		if program, err = c.derived(ctx, h.target); err != nil {
			return nil, err
		}
		lurcher, err := c.Lurcher(ctx)
		if err != nil {
			return nil, err
		}
		words = []string{lurcher, "fuzz", "-i", seeds}
		if h.side.fuzzer() == verifySide {
			words = []string{lurcher, "verify", "-i", h.of(peerSide).out()}
		}
		words = append(words, "-o", h.out(), "--fail-on", "none", "-j", "1")
	}
	return slices.Concat(words, h.side.flags(), []string{"--", program}, h.target.Args), nil
}

// peerDictionary holds the tokens that afl-cc collected for a program. A build
// also compiles configure's tests and other programs, whose words would only
// dilute the peer's choices, so a word must occur in this one.
func (c *Cache) peerDictionary(target Target, program string) (string, error) {
	collected, err := os.ReadFile(filepath.Join(c.workFolder(target, AFL), aflTokens))
	if err != nil {
		return "", err
	}
	code, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	lines := slices.Compact(slices.Sorted(strings.Lines(string(collected))))
	lines = slices.DeleteFunc(lines, func(line string) bool {
		word := strings.Trim(line, "\"\n")
		return !strings.Contains(word, `\`) && !bytes.Contains(code, []byte(word))
	})
	return program + ".dict", writeAtomically(program+".dict", []byte(strings.Join(lines, "")))
}

var peerTime = regexp.MustCompile(`,time:(\d+),`)

// kept returns, in order of time, the peer's queue and crashes or Lurcher's
// corpus and findings. Neither side's hangs are replayed.
func (h heat) kept(result *heatResult) ([]input, error) {
	patterns := []string{"corpus/*", "findings/[^.]*/" + findingInput}
	if h.side.fuzzer() == peerSide {
		patterns = []string{"*/queue/id:*", "*/crashes/id:*"}
	}
	var inputs []input
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join(h.out(), pattern))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			seconds, hang, err := whenKept(file, result.Started)
			if err != nil {
				return nil, err
			}
			if !hang {
				inputs = append(inputs, input{file, min(seconds, result.Limit)})
			}
		}
	}
	if len(inputs) == 0 && h.side.fuzzer() != verifySide {
		return nil, fmt.Errorf("%s holds no inputs", h.out())
	}
	slices.SortStableFunc(inputs, func(a, b input) int { return cmp.Compare(a.seconds, b.seconds) })
	return inputs, nil
}

// claims are the kept inputs to replay on the sanitizer build. The peer gets all of
// its own. Lurcher gets only those of its findings, which are what it tells its
// user; its far larger corpus could only add to them.
func (h heat) claims(inputs []input) []input {
	if h.side.fuzzer() == peerSide || h.side == seedsSide {
		return inputs
	}
	return slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return filepath.Base(in.path) != findingInput })
}

// findingInput is the name of the input in a finding's folder.
const findingInput = "input"

// whenKept prefers the time that a fuzzer recorded, since trimming and
// minimising rewrite files.
func whenKept(file string, started time.Time) (seconds float64, hang bool, err error) {
	if match := peerTime.FindStringSubmatch(filepath.Base(file)); match != nil {
		milliseconds, err := strconv.Atoi(match[1])
		return float64(milliseconds) / 1000, false, err
	}
	if filepath.Base(file) == findingInput {
		var finding struct {
			Kind    string
			Seconds float64
		}
		err := loadJSON(filepath.Join(filepath.Dir(file), "finding.json"), &finding)
		return finding.Seconds, finding.Kind == "hang", err
	}
	info, err := os.Stat(file)
	if err != nil {
		return 0, false, err
	}
	return info.ModTime().Sub(started).Seconds(), false, nil
}

var peerRuns = regexp.MustCompile(`execs_done +: (\d+)`)

// runsDone is the number of runs that a finished fuzzer claims.
func runsDone(fuzzer, out string) (float64, error) {
	if fuzzer != peerSide {
		var stats struct{ Execs float64 }
		err := loadJSON(filepath.Join(out, "stats.json"), &stats)
		return stats.Execs, err
	}
	text, err := os.ReadFile(filepath.Join(out, "default", "fuzzer_stats"))
	match := peerRuns.FindSubmatch(text)
	if match == nil {
		return 0, errors.Join(err, fmt.Errorf("no execs_done in %s", out))
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
