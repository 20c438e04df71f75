// Package change tells what has changed in C and C++ sources since a git revision,
// and which statements that bears on.
package change

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

var (
	headerName = regexp.MustCompile(`(?i)\.(h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|def)(\.in|\.cmake)?$`)
	sourceName = regexp.MustCompile(`(?i)\.(c|cc|cpp|cxx|c\+\+)$`)
	proseName  = regexp.MustCompile(`(?i)(^|/)(\.|docs?/|readme|license|copying|news|changelog|authors)|\.(md|rst|adoc|html|png|jpg|svg|pdf)$`)
	// buildName matches what may change any code without a trace in its lines: flags, generators and assembly.
	buildName = regexp.MustCompile(`(?i)(^|/)((gnu)?makefile[^/]*|cmakelists\.txt|configure|meson\.build|meson_options\.txt|build|build\.sh|[^/]*\.(mk|cmake|ac|am|in|m4|bazel|bzl|gn|gni|y|yy|l|ll|re|rl|gperf|proto|s|asm))$`)
)

// Place is a line of a file, given by its path within the repository.
type Place struct {
	Path string
	Line int
}

// Set is the changes between a revision and the files as they are now. It is not safe for concurrent use.
type Set struct {
	// Root is the repository's folder.
	Root string
	// BuildFiles are the changed files that may bear on any code.
	BuildFiles []string
	// Inputs are the other changed files that no program was compiled from, but that a source may be made of.
	Inputs []string

	files   []*file
	headers []string
	// paths maps the name that a source was compiled under to its path within the repository.
	paths map[string]string
	// known holds the paths that git does not ignore.
	known   map[string]bool
	sources map[string]*source
	texts   map[string][]byte
}

// file is what has changed in one source. Comments and white space do not count.
type file struct {
	path string
	// edited are the lines that are new or differ, and gaps those that removed code came before.
	edited, gaps []int
	// removed are the names that removed declarations gave.
	removed []name
	// unplaced is set if it has changed in a way that no name or line leads to, as by an #include.
	unplaced bool
}

// Since compares the work tree, uncommitted and new files included, with a revision.
// compiled are the sources of the programs, as their debug information names them.
func Since(ctx context.Context, revision string, compiled []string, note func(string)) (_ *Set, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("--diff %s: %w", revision, err)
		}
	}()
	repo, err := findRepository(ctx, compiled)
	if err != nil {
		return nil, err
	}
	base, err := repo.base(ctx, revision, note)
	if err != nil {
		return nil, err
	}
	diffs, diffErr := repo.diff(ctx, base)
	tracked, trackedErr := repo.listFiles(ctx, "--recurse-submodules")
	untracked, untrackedErr := repo.listFiles(ctx, "--others", "--exclude-standard")
	if err := cmp.Or(diffErr, trackedErr, untrackedErr); err != nil {
		return nil, err
	}
	s := &Set{Root: string(repo), paths: map[string]string{}, sources: map[string]*source{}, texts: map[string][]byte{}}
	s.headers = slices.DeleteFunc(slices.Concat(tracked, untracked), func(path string) bool { return !headerName.MatchString(path) })
	s.known = map[string]bool{}
	for _, path := range slices.Concat(tracked, untracked) {
		s.known[path] = true
	}
	isCompiled := s.locate(repo, compiled, tracked)
	if len(isCompiled) == 0 {
		return nil, fmt.Errorf("no source of the program is a file of %s: build it from this checkout", repo)
	}
	for _, diff := range diffs {
		path := cmp.Or(diff.NewName, diff.OldName)
		if !isCompiled[path] && !buildName.MatchString(path) && !proseName.MatchString(path) {
			s.Inputs = append(s.Inputs, path)
		}
		switch {
		case isCompiled[path] || headerName.MatchString(path) || sourceName.MatchString(path):
			s.compare(path, diff)
		case buildName.MatchString(path):
			s.BuildFiles = append(s.BuildFiles, path)
		}
	}
	// A build folder that git does not ignore is full of sources that nobody wrote.
	hasTracked := map[string]bool{}
	for _, path := range tracked {
		hasTracked[filepath.Dir(path)] = true
	}
	for _, path := range untracked {
		if isCompiled[path] || sourceName.MatchString(path) && hasTracked[filepath.Dir(path)] {
			s.compare(path, nil)
		}
	}
	return s, nil
}

// locate finds the compiled sources in the repository. One that was compiled elsewhere, from a copy or
// under a mapped name, is the file with the longest common end to its path and, if both exist, the same text.
func (s *Set) locate(repo repository, compiled, tracked []string) (found map[string]bool) {
	found = map[string]bool{}
	namesakes := map[string][]string{}
	for _, path := range tracked {
		namesakes[filepath.Base(path)] = append(namesakes[filepath.Base(path)], path)
	}
	for _, given := range compiled {
		path, within := repo.relative(given)
		candidates := namesakes[filepath.Base(given)]
		if !within || !slices.Contains(candidates, path) {
			text, err := os.ReadFile(given)
			isCopy := err == nil && filepath.IsAbs(given)
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(other string) bool { return isCopy && !bytes.Equal(text, s.text(other)) })
			if len(candidates) > 0 {
				path = slices.MaxFunc(candidates, func(a, b string) int { return cmp.Or(commonEnd(a, given)-commonEnd(b, given), len(b)-len(a)) })
			} else if !within {
				continue
			}
		}
		s.paths[given], found[path] = path, true
	}
	return found
}

// commonEnd counts the names that two paths end in.
func commonEnd(a, b string) (count int) {
	for ; filepath.Base(a) == filepath.Base(b) && a != "." && a != "/"; a, b = filepath.Dir(a), filepath.Dir(b) {
		count++
	}
	return count
}

// Path gives the path within the repository of a source that Since was told of.
func (s *Set) Path(compiled string) (string, bool) {
	path, ok := s.paths[compiled]
	return path, ok
}

// IsGenerated reports whether a compiled source is none that git would keep, so that the build may have made it.
func (s *Set) IsGenerated(compiled string) bool { return !s.known[s.paths[compiled]] }

// Files lists the sources whose code has changed.
func (s *Set) Files() (paths []string) {
	for _, f := range s.files {
		paths = append(paths, f.path)
	}
	return paths
}

// text is empty for a file that has gone.
func (s *Set) text(path string) []byte {
	if _, read := s.texts[path]; !read {
		s.texts[path] = nil
		if info, err := os.Stat(filepath.Join(s.Root, path)); err == nil && info.Mode().IsRegular() {
			s.texts[path], _ = os.ReadFile(filepath.Join(s.Root, path)) // git has read it, or said why not
		}
	}
	return s.texts[path]
}

func (s *Set) source(path string) *source {
	if s.sources[path] == nil {
		s.sources[path] = parse(path, string(s.text(path)))
	}
	return s.sources[path]
}

// span is a run of old lines, and the new lines that stand for it. The ends are not included.
type span struct{ oldStart, oldEnd, newStart, newEnd int }

// align gives the old text of a file, and pairs all of its lines with the new ones. Without a diff, all are new.
func align(text string, diff *gitdiff.File) (old string, spans []span) {
	lines := slices.Collect(strings.Lines(text))
	if diff == nil || diff.IsBinary {
		return "", []span{{1, 1, 1, len(lines) + 1}}
	}
	var before strings.Builder
	oldLine, newLine := 1, 1
	keepUntil := func(end int) {
		for ; newLine < min(end, len(lines)+1); oldLine, newLine = oldLine+1, newLine+1 {
			before.WriteString(lines[newLine-1])
			spans = append(spans, span{oldLine, oldLine + 1, newLine, newLine + 1})
		}
	}
	for _, fragment := range diff.TextFragments {
		if fragment.NewLines == 0 { // its position is that of the line before
			keepUntil(int(fragment.NewPosition) + 1)
		} else {
			keepUntil(int(fragment.NewPosition))
		}
		for _, line := range fragment.Lines {
			if line.Old() {
				before.WriteString(line.Line)
			}
		}
		next := span{oldLine, oldLine + int(fragment.OldLines), newLine, newLine + int(fragment.NewLines)}
		spans, oldLine, newLine = append(spans, next), next.oldEnd, next.newEnd
	}
	keepUntil(len(lines) + 1)
	return before.String(), spans
}

// compare goes by tokens, and over the lines that git finds equal too: a comment may now enclose them.
func (s *Set) compare(path string, diff *gitdiff.File) {
	oldText, spans := align(string(s.text(path)), diff)
	old, now, f := parse(path, oldText), s.source(path), &file{path: path}
	for _, at := range spans {
		added := now.tokensIn(at.newStart, at.newEnd)
		if slices.Equal(old.tokensIn(at.oldStart, at.oldEnd), added) {
			continue
		}
		for number := at.newStart; number < at.newEnd; number++ {
			if len(now.line(number).tokens) > 0 {
				f.edited = append(f.edited, number)
			}
		}
		// A new file matters only through the change that includes it.
		f.unplaced = f.unplaced || oldText != "" && (now.fragment || old.redirects(at.oldStart, at.oldEnd) || now.redirects(at.newStart, at.newEnd))
		next := now.nextCode(at.newEnd)
		inFunction := now.line(next).function != nil && now.line(next).function.first < next
		if len(added) == 0 && inFunction && !slices.Contains(f.gaps, next) {
			f.gaps = append(f.gaps, next)
		}
		for number := at.oldStart; number < at.oldEnd; number++ {
			if line := old.line(number); line.function == nil {
				f.removed = append(f.removed, old.namesAt(number, Place{})...)
			} else if !inFunction && len(added) == 0 && number == line.function.first {
				f.removed = append(f.removed, old.nameOf(line.function, Place{}))
			}
		}
		if len(s.files) == 0 || s.files[len(s.files)-1] != f {
			s.files = append(s.files, f)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
