package libfuzzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/triage"
)

// minimize shrinks a file while it fails in the same way on the user's own build, and at
// the same place on the sanitize program, as far as it fails on each at all.
func (s *session) minimize(ctx context.Context) (status int, err error) {
	const usualSeconds = 600
	if len(s.Paths) != 1 {
		return 0, errors.New("-minimize_crash should be given one input file")
	}
	info, err := os.Stat(s.Paths[0])
	if err != nil {
		return 0, err
	}
	whole, err := readInput(s.Paths[0], info)
	if err != nil {
		return 0, fmt.Errorf("-minimize_crash should be given one input file: %w", err)
	}
	if err := s.derive(ctx, derive.Sanitize); err != nil {
		return 0, err
	}
	sanitizer, err := execute.StartSanitizer(s.target)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, sanitizer.Close()) }()
	defer context.AfterFunc(ctx, sanitizer.Interrupt)()
	s.say("CRASH_MIN: minimizing crash input: '%s' (%d bytes)", s.Paths[0], len(whole))
	fails, err := s.oracle(ctx, sanitizer, s.cut(whole))
	if err != nil {
		return 0, err
	}

	limited, stop := context.WithTimeout(ctx, seconds(cmp.Or(max(s.MaxTotalTime, 0), usualSeconds)))
	defer stop()
	// As in libFuzzer, -runs bounds the attempts at each smaller input.
	attempts := int64(0)
	smaller, err := triage.Shrink(limited, s.cut(whole), func(candidate []byte) (bool, error) {
		same, err := fails(candidate)
		if attempts++; same {
			attempts = 0
		} else if s.Runs > 0 && attempts >= s.Runs {
			stop()
		}
		return same, err
	})
	// An interrupt keeps what has been gained.
	if err != nil && ctx.Err() == nil {
		return 0, err
	}
	path := s.Paths[0]
	if len(smaller) == len(whole) {
		smaller = whole
	}
	if len(smaller) < len(whole) || s.ExactArtifactPath != "" {
		path = s.artifactPath("minimized-from", whole)
		if err := os.WriteFile(path, smaller, 0o666); err != nil {
			return 0, err
		}
	}
	s.say("CRASH_MIN: failed to minimize beyond %s (%d bytes), exiting", path, len(smaller))
	return 0, nil
}

// oracle returns a test of whether an input fails as the first does.
func (s *session) oracle(ctx context.Context, sanitizer *execute.Sanitizer, first []byte) (func([]byte) (bool, error), error) {
	own, err := s.replay(ctx, first)
	if err != nil {
		return nil, err
	}
	var place string
	seeksLeaks := own.kind == leak || own.kind == "" && s.suppliesLeaks()
	if own.kind != timeout {
		if place, err = placeOfFailure(sanitizer, first, seeksLeaks); err != nil {
			return nil, err
		}
	}
	if own.kind == "" && place == "" {
		return nil, fmt.Errorf("the input %s did not crash", s.Paths[0])
	}
	s.show(own.output)
	// Without a sanitizer it is chance whether a memory error ends the user's own build.
	byOwn := own.kind != "" && (place == "" || s.Sanitizer != "none")
	return func(input []byte) (bool, error) {
		if place != "" {
			if now, err := placeOfFailure(sanitizer, input, seeksLeaks); err != nil || now != place || !byOwn {
				return now == place, err
			}
		}
		seen, err := s.replay(ctx, input)
		return seen.kind == own.kind && seen.status == own.status, err
	}, nil
}

// placeOfFailure is equal for runs that fail in one way with the same innermost calls.
// It is empty for one that passes.
func placeOfFailure(sanitizer *execute.Sanitizer, input []byte, seeksLeaks bool) (string, error) {
	run := sanitizer.RunSequence
	if seeksLeaks {
		run = sanitizer.FindLeaks
	}
	report, err := run([][]byte{input}, 0)
	if err != nil {
		return "", err
	}
	if fault := report.Fault; fault != nil && fault.Description == "stack-overflow" {
		return fault.Description, nil
	} else if fault != nil {
		return fmt.Sprint(fault.Description, innermost(fault.Stack)), nil
	}
	if len(report.Survived) > 0 {
		return fmt.Sprint(report.Survived[0].Description, innermost(report.Survived[0].Stack)), nil
	}
	return "", nil
}

// innermost takes the shared libraries' frames, as in abort, and the first few of the
// program's, of which the sanitizer's may be some. A smaller input may nest less deeply.
func innermost(stack []execute.Frame) []execute.Frame {
	const few = 3
	own := slices.IndexFunc(stack, func(frame execute.Frame) bool { return !strings.Contains(filepath.Base(frame.Module), ".so") })
	return stack[:min(own+few, len(stack))]
}
