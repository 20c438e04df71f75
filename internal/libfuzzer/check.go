package libfuzzer

import (
	"context"
	"errors"

	"lurcher/internal/derive"
	"lurcher/internal/report"
	"lurcher/internal/triage"
)

// check gives the sanitize program the inputs that a build without AddressSanitizer has run.
func (s *session) check(ctx context.Context) (int, error) {
	if err := s.derive(ctx, derive.Fuzz|derive.Sanitize); err != nil {
		return 0, err
	}
	isCorpus := s.Mode == "check-corpus"
	failed, name, err := s.firstFailure(ctx, func(visit visitor) error {
		if isCorpus {
			if err := visit("the empty input", nil); err != nil {
				return err
			}
		}
		return s.walk(s.Paths, visit)
	})
	if failed == nil {
		return 0, err
	}
	s.say("INFO: %s fails under Lurcher's sanitizers", report.Text(name))
	if !isCorpus || s.Crashed {
		s.show(failed.report)
		return failed.status, err
	}
	return failed.status, errors.Join(err, s.record(failed))
}

// firstFailure examines inputs until one fails in a way that Lurcher supplies. After a
// crash any fault will do, for the sake of its stack, and may have no status.
func (s *session) firstFailure(ctx context.Context, inputs func(visitor) error) (failed *failure, name string, err error) {
	folder, err := s.newFolder()
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	filter, err := s.filter()
	if err != nil {
		return nil, "", err
	}
	registry, err := triage.NewRegistry(folder, s.target.Build, triage.Options{Filter: filter})
	if err != nil {
		return nil, "", err
	}
	examiner, err := registry.Start(ctx, s.target)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, examiner.Close()) }()
	defer context.AfterFunc(ctx, examiner.Interrupt)()

	found := errors.New("found a failure")
	err = inputs(func(path string, input []byte) error {
		result, err := examiner.Examine(triage.Suspect{Input: s.cut(input), FoundBy: "seed"})
		for _, f := range result.Findings {
			if kind, status := s.supplied(f); kind != "" && !s.Crashed || s.Crashed && f.Symptom != "" && kind != leak && kind != oom {
				failed, name = &failure{kind, status, [][]byte{s.cut(input)}, reportOf(folder, f)}, path
				return found
			}
		}
		return err
	})
	if failed != nil {
		return failed, name, nil
	}
	return nil, "", err
}
