package libfuzzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// candidate is a file of one of a merge's folders.
type candidate struct {
	path string
	size int
	// isKept is set for a file of the first folder.
	isKept bool
}

// merger judges inputs by the edges and extra counters that they add.
type merger struct {
	*session
	fuzzer    *execute.Fuzzer
	sanitizer *execute.Sanitizer
	// seen holds the buckets of counts, by edge.
	seen map[program.EdgeID]uint8
	// The totals of what was added.
	files, features, edges int
}

// merge copies to the first folder the inputs of the others that add coverage, the smallest first.
func (s *session) merge(ctx context.Context) (status int, err error) {
	if len(s.Paths) < 2 {
		s.say("INFO: Merge requires two or more corpus dirs")
		return 0, nil
	}
	candidates, err := s.listCandidates()
	if err != nil {
		return 0, err
	}
	if err := s.derive(ctx, derive.Fuzz|derive.Sanitize); err != nil {
		return 0, err
	}
	if candidates, err = s.dropFailing(ctx, candidates); err != nil {
		return 0, err
	}
	m := &merger{session: s, seen: map[program.EdgeID]uint8{}}
	if m.fuzzer, err = execute.StartFuzzer(s.target); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.fuzzer.Close()) }()
	defer context.AfterFunc(ctx, m.fuzzer.Interrupt)()
	if m.sanitizer, err = execute.StartSanitizer(s.target); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.sanitizer.Close()) }()
	defer context.AfterFunc(ctx, m.sanitizer.Interrupt)()
	for _, next := range candidates {
		if err := m.consider(next); err != nil {
			return 0, err
		}
	}
	s.say("MERGE-OUTER: %d new files with %d new features added; %d new coverage edges", m.files, m.features, m.edges)
	return 0, nil
}

// listCandidates puts the first folder's files first.
func (s *session) listCandidates() (candidates []candidate, err error) {
	kept := 0
	for i, folder := range s.Paths {
		if info, err := os.Stat(folder); i == 0 && err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder: name first the one to merge into", folder)
		}
		err := s.walk([]string{folder}, func(path string, input []byte) (err error) {
			if path, err = filepath.Abs(path); len(input) > 0 {
				candidates = append(candidates, candidate{path, len(input), i == 0})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if i == 0 {
			kept = len(candidates)
		}
	}
	slices.SortStableFunc(candidates[kept:], func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
	s.say("MERGE-OUTER: %d files, %d in the initial corpus", len(candidates), kept)
	return candidates, nil
}

// dropFailing runs every file on the user's own build, and writes an artifact for each that fails.
func (s *session) dropFailing(ctx context.Context, candidates []candidate) ([]candidate, error) {
	paths, failing := make([]string, len(candidates)), map[string]bool{}
	for i := range candidates {
		paths[i] = candidates[i].path
	}
	err := s.replayEach(ctx, paths, func(path string, failed *failure) error {
		failing[path] = true
		return s.leaveOut(path, failed)
	})
	return slices.DeleteFunc(candidates, func(c candidate) bool { return failing[c.path] }), err
}

func (s *session) leaveOut(path string, failed *failure) error {
	defer s.say("MERGE-OUTER: %q fails, and adds nothing", path)
	return s.record(failed)
}

func (m *merger) consider(next candidate) error {
	input, err := os.ReadFile(next.path)
	if err != nil {
		return err
	}
	input = m.cut(input)
	run, err := m.fuzzer.Run(input)
	if err != nil || run.Rejected {
		return err
	}
	if run.Status == execute.Crashed || len(run.BadAccesses()) > 0 {
		report, err := m.sanitizer.Run(input, 0)
		if err != nil {
			return err
		}
		if fault := report.Fault; fault != nil && m.insistsOn(fault.Description) {
			return m.leaveOut(next.path, &failure{crash, sanitizerStatus, [][]byte{input}, fmt.Appendf(nil, "ERROR: Lurcher: %s\n", fault.Description)})
		}
	}
	features, edges := m.learn(run.Taken(), run.ExtraCounts())
	// Of a run that was cut short, not all is known.
	if next.isKept || features == 0 && run.Status == execute.Exited {
		return nil
	}
	m.files, m.features, m.edges = m.files+1, m.features+features, m.edges+edges
	if err := os.WriteFile(filepath.Join(m.Paths[0], nameOf(input)), input, 0o666); err != nil {
		return fmt.Errorf("cannot add to the corpus (%w): name first a folder that you can write in", err)
	}
	return nil
}

// learn counts the features and the edges that are new.
func (m *merger) learn(lists ...iter.Seq[execute.Count]) (features, edges int) {
	for _, list := range lists {
		for count := range list {
			if before := m.seen[count.Edge]; before&count.Bucket == 0 {
				if m.seen[count.Edge], features = before|count.Bucket, features+1; before == 0 {
					edges++
				}
			}
		}
	}
	return features, edges
}
