package judge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"lurcher/bench/process"
)

// sightings keeps the first fault in each function. The faults are in order of time.
func (j *Judge) sightings(ctx context.Context, program string, faults []fault) (found []Sighting, err error) {
	all, err := j.locate(ctx, program, faults)
	for _, next := range all {
		if i := slices.IndexFunc(found, func(s Sighting) bool { return s.Function == next.Function }); i >= 0 {
			found[i].Reported = found[i].Reported || next.Reported
		} else {
			found = append(found, next)
		}
	}
	return found, err
}

// locate names the function of each fault, and drops those outside the project.
func (j *Judge) locate(ctx context.Context, program string, faults []fault) ([]Sighting, error) {
	if len(faults) == 0 {
		return nil, nil
	}
	functions, err := j.symbolise(ctx, program, faults)
	if err != nil {
		return nil, err
	}
	var found []Sighting
	for _, f := range faults {
		var stack []string
		for _, offset := range f.stack {
			stack = append(stack, functions[offset]...)
		}
		if len(stack) == 0 {
			continue
		}
		function := stack[0]
		if f.kind == "stack-overflow" {
			function = recursing(stack)
		}
		found = append(found, Sighting{Function: function, Kind: f.kind, Seconds: f.input.Seconds, Input: f.input.Path, Reported: f.input.Reported})
	}
	return found, nil
}

// recursing names a recursion by the first of its functions in the alphabet,
// since the one in which the stack runs out is chance.
func recursing(stack []string) string {
	const leastTurns = 5
	turns := map[string]int{}
	for _, function := range stack {
		turns[function]++
	}
	maps.DeleteFunc(turns, func(_ string, n int) bool { return n < leastTurns })
	if len(turns) == 0 {
		return stack[0]
	}
	return slices.Min(slices.Collect(maps.Keys(turns)))
}

// symbolise returns the project's own functions at each offset, the innermost
// inlined one first. It leaves out the harness, the sanitizer and system headers.
func (j *Judge) symbolise(ctx context.Context, program string, faults []fault) (map[string][]string, error) {
	functions := map[string][]string{}
	for _, f := range faults {
		for _, offset := range f.stack {
			functions[offset] = nil
		}
	}
	offsets := slices.Collect(maps.Keys(functions))
	cmd := exec.CommandContext(ctx, "llvm-symbolizer-19", "--output-style=JSON", "--no-demangle", "--no-debuginfod", "--obj="+program)
	cmd.Stdin = strings.NewReader(strings.Join(offsets, "\n") + "\n")
	text, err := process.Output(cmd)
	if err != nil {
		return nil, err
	}
	answers := json.NewDecoder(bytes.NewReader(text))
	for _, offset := range offsets {
		var answer struct {
			Symbol []struct{ FileName, FunctionName string }
		}
		if err := answers.Decode(&answer); err != nil {
			return nil, fmt.Errorf("symbolising %s of %s: %w", offset, program, err)
		}
		for _, symbol := range answer.Symbol {
			if strings.HasPrefix(symbol.FileName, j.sourceRoot+"/") {
				name := demangle.Filter(symbol.FunctionName, demangle.NoParams, demangle.NoTemplateParams, demangle.NoClones)
				functions[offset] = append(functions[offset], filepath.Base(symbol.FileName)+":"+name)
			}
		}
	}
	return functions, nil
}
