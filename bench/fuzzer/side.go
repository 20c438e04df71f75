// Package fuzzer runs one side of a race, and collects the inputs that it kept.
package fuzzer

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
	"lurcher/bench/suite"
)

// engine is what differs between fuzzers.
type engine interface {
	// identity changes with the fuzzer's code and with our settings for it.
	identity(ctx context.Context, b *suite.Builder) (string, error)
	// flavours are the builds of a target that it runs.
	flavours() []suite.Flavour
	// prepare builds what a run needs.
	prepare(ctx context.Context, b *suite.Builder, target suite.Target, flags []string) (launch, error)
	// stop ends the fuzzer and all that it started.
	stop(cmd *exec.Cmd) error
	// collect returns the inputs that a stopped fuzzer kept, and its runs a second.
	collect(run folders, started time.Time, seconds float64) ([]judge.Input, float64, error)
}

// launch returns the command and the environment of one run.
type launch func(run folders, seeds string) (command, env []string)

// folders are where one run works.
type folders struct {
	out     string // the fuzzer's own, which is kept
	log     string
	scratch string // the working folder, in memory
}

var engines = map[string]engine{"lurcher": lurcher{}, "afl": afl{}, "libfuzzer": libFuzzer{}}

// Side is a fuzzer with its settings.
type Side struct {
	// Name is how the user wrote it: [NAME=VALUE...] FUZZER[@COMMIT] [FLAG...]. The flag
	// @options makes Lurcher choose the target's options.
	Name string

	engine     engine
	builder    *suite.Builder
	env, flags []string
	identity   string
}

// ParseSide reads a side's name, and builds its Lurcher if it has one.
func ParseSide(ctx context.Context, b *suite.Builder, name string) (*Side, error) {
	words := strings.Fields(name)
	at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	if at < 0 {
		return nil, fmt.Errorf("the side %q names no fuzzer: give lurcher, lurcher@COMMIT, afl or libfuzzer", name)
	}
	fuzzer, commit, pinned := strings.Cut(words[at], "@")
	s := &Side{Name: strings.Join(words, " "), engine: engines[fuzzer], builder: b, env: words[:at], flags: words[at+1:]}
	if s.engine == nil || pinned && s.engine != (lurcher{}) {
		return nil, fmt.Errorf("no fuzzer %q: give lurcher, lurcher@COMMIT, afl or libfuzzer", words[at])
	}
	if s.choosesOptions() && s.engine != (lurcher{}) {
		return nil, fmt.Errorf("the side %q: only lurcher chooses options", name)
	}
	var err error
	if pinned {
		if s.builder, err = b.AtCommit(ctx, commit); err != nil {
			return nil, err
		}
	}
	s.identity, err = s.engine.identity(ctx, s.builder)
	return s, err
}

func (s *Side) choosesOptions() bool { return slices.Contains(s.flags, optionsMarker) }

// Races is false for libFuzzer on a program with a main function, and for @options on one that has no OptionArgs.
func (s *Side) Races(target suite.Target) bool {
	if s.choosesOptions() {
		return len(target.OptionArgs) > 0
	}
	return target.Harness() || s.engine != (libFuzzer{})
}

// Digest changes with anything that makes this side's runs on a target.
func (s *Side) Digest(target suite.Target) string {
	return cache.Digest(s.identity, strings.Join(s.env, " "), strings.Join(s.flags, " "), target.Name, target.Digest(s.engine.flavours()...))
}

var jobsFlag = regexp.MustCompile(` (?:-j|--jobs)[ =]?(\d+)`)

// Cores is 1 unless the side's flags ask Lurcher for more workers.
func (s *Side) Cores() int {
	if match := jobsFlag.FindStringSubmatch(s.Name); match != nil {
		if n, err := strconv.Atoi(match[1]); err == nil {
			return max(1, n)
		}
	}
	return 1
}
