package triage

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/store"
)

// deepestStack bounds the frames that a record keeps.
const deepestStack = 32

var (
	systemModule = lazyPattern(`^(libc|libm|libdl|librt|libpthread|libgcc_s|libstdc\+\+|libc\+\+|libc\+\+abi|libunwind|libclang_rt|ld-linux|linux-vdso)[-.]`)
	// mergeSuffix tells apart the static functions of one name in several files.
	mergeSuffix = lazyPattern(`(\.\d+)+$| \((\.\d+)+\)$`)
	// reporter matches the functions that only tell of a failure.
	reporter    = lazyPattern(`^(__asan_on_error|__asan_report|__(asan|sanitizer)::|__lurcher)`)
	runtimeName = lazyPattern(`^(\w+ )?(__(asan|ubsan|lsan|sanitizer|interception|lurcher|libc_start)|lurcher_|operator (new|delete)|_start$)`)
)

// lazyPattern keeps the compiling out of the start of every lurcher cc.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func isLibrary(module string, symbol symbol) bool {
	return systemModule().MatchString(filepath.Base(module)) ||
		finding.IsSystemSource(symbol.FileName) || runtimeName().MatchString(symbol.FunctionName)
}

// stack symbolises addresses, and leaves out the frames that report the failure
// and those below the program's entry.
func (s *symbolizer) stack(addresses []execute.Frame) ([]store.Frame, error) {
	stack := []store.Frame{}
	for _, address := range addresses {
		frames, err := s.frames(address)
		if err != nil {
			return nil, err
		}
		for _, frame := range frames {
			if reporter().MatchString(frame.Function) && culprit(stack) == (store.Frame{}) {
				stack = stack[:0]
				continue
			}
			stack = append(stack, frame)
			if frame.Function == "main" || frame.Function == "LLVMFuzzerTestOneInput" {
				return stack, nil
			}
		}
	}
	return stack, nil
}

// culprit is the frame that a fault is charged to: the innermost of the user's
// that has a source position, or else of the user's at all.
func culprit(stack []store.Frame) store.Frame {
	for _, needSource := range []bool{true, false} {
		for _, frame := range stack {
			if !frame.Library && (frame.File != "" || !needSource) {
				return frame
			}
		}
	}
	return store.Frame{}
}

// recursion is the frame that a stack overflow is charged to. The stack may run
// out anywhere in the cycle or in a leaf, so it is the first in the source of
// the calls that recur.
func recursion(stack []store.Frame) store.Frame {
	const often = 3
	counts := map[store.Frame]int{}
	var cycle []store.Frame
	for _, frame := range stack {
		if counts[frame]++; counts[frame] == often && !frame.Library {
			cycle = append(cycle, frame)
		}
	}
	if len(cycle) == 0 {
		return culprit(stack)
	}
	return slices.MinFunc(cycle, func(a, b store.Frame) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Module, b.Module))
	})
}

// commonOuter cuts a stack down to the functions that another sample of the same
// run was in as well. The innermost of them holds the loop.
func commonOuter(stack, other []store.Frame) []store.Frame {
	shared := 0
	for shared < min(len(stack), len(other)) && stack[len(stack)-1-shared].Function == other[len(other)-1-shared].Function {
		shared++
		if stack[len(stack)-shared].Position != other[len(other)-shared].Position {
			break
		}
	}
	if shared == 0 {
		return stack
	}
	return stack[len(stack)-shared:]
}
