package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

// MergeKnown reads the file of all bugs ever seen, which has a target and a
// function on each line, and adds to it those that are new in this race.
func (s *Standings) MergeKnown(file string) error {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	before := len(lines)
	for _, t := range s.targets {
		for side := range t.trials {
			for function := range t.times(side) {
				if line := t.Name + " " + function; !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
	}
	slices.Sort(lines)
	s.known = map[string][]string{}
	for _, line := range lines {
		name, function, ok := strings.Cut(line, " ")
		if !ok {
			return fmt.Errorf("%s: the line %q is not a target and a function", file, line)
		}
		s.known[name] = append(s.known[name], function)
	}
	if len(lines) == before {
		return nil
	}
	process.Progress("%d bugs are new: commit %s", len(lines)-before, file)
	return cache.Write(file, []byte(strings.Join(lines, "\n")+"\n"))
}

func (s *Standings) knownIn(g group) (count int) {
	for _, t := range g.targets {
		count += len(s.known[t.Name])
	}
	return count
}
