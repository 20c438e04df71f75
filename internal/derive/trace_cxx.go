package derive

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"lurcher/internal/llvm"
	"lurcher/runtime"
)

// cxxTriggers names the sources of runtime/cxx that change the C++ library's
// objects at start-up. Each is linked only if the program uses a matching symbol,
// since the code that it brings in takes seconds to generate.
var cxxTriggers = map[string]*regexp.Regexp{
	"console.cc": regexp.MustCompile(`^(_ZSt3cin|_ZNSt3__13cinE)$`),
	// istream's operator>> for numbers, in libstdc++ and in libc++.
	"numbers.cc": regexp.MustCompile(`^(_ZNSi10_M_extract|_ZNSirsER[a-z]$|_ZNSt3__113basic_istreamIc.*rsER[a-z]$)`),
}

// cxxLibrary returns the bitcode that lets the tracer see into the C++ library.
func (j *job) cxxLibrary(ctx context.Context, module llvm.Module) ([][]byte, error) {
	sources, err := fs.Glob(runtime.Sources, "cxx/*.cc")
	if err != nil {
		return nil, err
	}
	parts, err := j.runtimeBitcode(ctx, "cxx", append([]string{"-std=c++17"}, libraryFlags...)...)
	if err != nil {
		return nil, err
	}
	symbols := module.Symbols()
	var needed [][]byte
	for i, source := range sources {
		trigger := cxxTriggers[path.Base(source)]
		if trigger == nil || slices.ContainsFunc(symbols, func(s llvm.Value) bool { return s.IsUsed() && trigger.MatchString(s.Name()) }) {
			needed = append(needed, parts[i])
		}
	}
	return needed, nil
}
