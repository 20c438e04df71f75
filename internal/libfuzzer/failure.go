package libfuzzer

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

// The kinds of artifact.
const (
	crash   = "crash"
	leak    = "leak"
	timeout = "timeout"
	oom     = "oom"
)

// failure is a run at which libFuzzer would stop.
type failure struct {
	kind   string
	status int
	// inputs ran in one process, and the last failed.
	inputs [][]byte
	report []byte
}

// failure is nil if none of the inputs failed.
func (r replayed) failure(inputs ...[]byte) *failure {
	if r.kind == "" {
		return nil
	}
	return &failure{r.kind, r.status, inputs[:r.index+1], r.output}
}

// nameOf is libFuzzer's name for an input.
func nameOf(input []byte) string {
	sum := sha1.Sum(input)
	return hex.EncodeToString(sum[:])
}

// artifactPath is where the flags put the file for an input.
func (s *session) artifactPath(kind string, input []byte) string {
	return cmp.Or(s.ExactArtifactPath, cmp.Or(s.ArtifactPrefix, "./")+kind+"-"+nameOf(input))
}

// record prints a failure's report and writes its artifact. The input is printed
// first, so that it outlives a write that fails.
func (s *session) record(f *failure) error {
	const longestPrinted = 256
	s.show(f.report)
	last := len(f.inputs) - 1
	input, path := f.inputs[last], s.artifactPath(f.kind, f.inputs[last])
	if len(input) <= longestPrinted {
		s.say("Base64: %s", base64.StdEncoding.EncodeToString(input))
	}
	if err := os.WriteFile(path, input, 0o666); err != nil {
		return fmt.Errorf("cannot write the failing input (%w): give -artifact_prefix a folder that you can write in", err)
	}
	s.say("artifact_prefix='%s'; Test unit written to %s", cmp.Or(s.ArtifactPrefix, "./"), path)
	command := []string{s.Args[0]}
	for i, earlier := range f.inputs[:last] {
		command = append(command, fmt.Sprintf("%s.earlier-%d", path, i+1))
		if err := os.WriteFile(command[i+1], earlier, 0o666); err != nil {
			return err
		}
	}
	if last > 0 {
		s.say("INFO: it fails only after other inputs: %s", report.ShellCommand(append(command, path)...))
	}
	return nil
}

// optionalErrors are those that a build with AddressSanitizer may have reason not to see:
// its options turn them off, or its frames are smaller.
var optionalErrors = []string{
	"alloc-dealloc-mismatch", "container-overflow", "new-delete-type-mismatch", "stack-use-after-return", "stack-overflow",
}

// insistsOn tells whether a memory error counts although the user's own build runs past it.
func (s *session) insistsOn(symptom string) bool {
	return s.Sanitizer != "address" || !slices.Contains(optionalErrors, symptom) && !strings.Contains(os.Getenv("ASAN_OPTIONS"), "suppressions=")
}

var leaksOff = regexp.MustCompile(`(^|[:,\s])detect_leaks=(0|false|no)\b`)

// suppliesLeaks tells whether Lurcher stands in for LeakSanitizer.
func (s *session) suppliesLeaks() bool {
	return s.Sanitizer == "none" && s.DetectLeaks != 0 && !leaksOff.MatchString(os.Getenv("ASAN_OPTIONS")+":"+os.Getenv("LSAN_OPTIONS"))
}

// supplied gives the artifact and the status for a finding that the user's own build does not
// show, or no kind if the run goes on. A build without sanitizers is taken to have AddressSanitizer.
func (s *session) supplied(f *store.Finding) (kind string, status int) {
	switch {
	case f.Kind == program.Return || f.Kind == program.Unreachable:
		// Only the derived programs are sure to end there.
	case f.Kind == program.Exit || f.Symptom == "ILL" || f.Symptom == "TRAP":
		return crash, int(s.ErrorStatus)
	case f.Severity == program.High && f.Symptom != "" && s.insistsOn(f.Symptom):
		return crash, sanitizerStatus
	case f.Kind == program.Leak && s.suppliesLeaks():
		return leak, int(s.ErrorStatus)
	case f.Kind == program.HugeAllocation && s.Sanitizer == "none":
		return oom, memoryStatus
	}
	return "", 0
}

// filter silences the leaks that LeakSanitizer would, where Lurcher stands in for it.
func (s *session) filter() (*finding.Filter, error) {
	switch {
	case s.Sanitizer != "none":
		return nil, nil
	case !s.suppliesLeaks():
		return finding.NewFilter([]string{"-" + string(program.Leak)}, nil)
	}
	filter, err := finding.NewFilter(nil, nil)
	if err == nil {
		for _, note := range filter.AddEnvironment(s.Folder, nil) {
			s.inform(note)
		}
	}
	return filter, err
}

// newFolder makes a campaign folder that ends with the session.
func (s *session) newFolder() (*store.Folder, error) {
	dir, err := os.MkdirTemp(s.scratch, "campaign")
	if err != nil {
		return nil, err
	}
	return store.Create(dir, store.Campaign{Command: append([]string{s.Program}, s.Args[1:]...), WorkDir: s.Folder, BuildID: s.target.Build.BuildID})
}

// describe is a finding in one line.
func describe(f *store.Finding) string {
	return fmt.Sprintf("%s: %s in %s: %s", report.Position(f.Position), f.Kind, report.Text(f.Function), report.Text(f.Message))
}

// reportOf is the sanitize program's account of a finding.
func reportOf(folder *store.Folder, f *store.Finding) []byte {
	var text []byte
	if output, err := os.ReadFile(folder.OutputPath(f.ID)); err == nil { // most findings have none
		for line := range strings.Lines(string(output)) {
			text = fmt.Appendln(text, report.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	text = fmt.Appendf(text, "==%d== ERROR: Lurcher: %s\n", os.Getpid(), report.Text(f.Message))
	for i, frame := range f.Stack {
		place := report.Text(frame.Module)
		if frame.File != "" {
			place = report.Position(frame.Position)
		}
		text = fmt.Appendf(text, "    #%d in %s %s\n", i, report.Text(frame.Function), place)
	}
	return fmt.Appendf(text, "SUMMARY: Lurcher: %s %s in %s\n", cmp.Or(f.Symptom, string(f.Kind)), report.Position(f.Position), report.Text(f.Function))
}
