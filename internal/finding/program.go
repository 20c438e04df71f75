package finding

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Arguments is a hash of a program's arguments that is the same in another checkout.
func Arguments(args []string) string {
	var names []byte
	for _, arg := range args {
		names = append(append(names, filepath.Base(arg)...), 0)
	}
	return store.Hash(names)[:IDLength]
}

// SourceFiles lists the user's files that a program was built from.
func SourceFiles(manifest *program.Manifest) []string {
	files := map[string]bool{}
	for i := range manifest.Funcs {
		files[manifest.Funcs[i].Pos.File] = true
	}
	for i := range manifest.Checks {
		files[manifest.Checks[i].Pos.File] = true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(file string) bool { return file == "" || IsSystemSource(file) })
}

func (r *Registry) namesakes(file string) []string {
	return slices.DeleteFunc(slices.Clone(r.files), func(other string) bool { return !SameFileName(file, other) })
}

// isCurrent reports whether a finding was judged on this build, as this version judges. The
// same code checked out in another folder has the same build id, but other paths.
func (r *Registry) isCurrent(f *store.Finding) bool {
	namesakes := r.namesakes(f.File)
	outdated := f.Symptom == "" && (f.Fault != "" || f.Severity > KindOf(f.Kind).Severity)
	return f.BuildID == r.manifest.BuildID && !outdated && (len(namesakes) == 0 || slices.Contains(namesakes, f.File))
}

func isEntry(function string) bool { return function == "main" || function == "LLVMFuzzerTestOneInput" }

// IsOfThisProgram reports whether this build is a version of the named program that a
// finding was made in. A fix may change its name, its entry's file or the failing code,
// so any two of the three will do; a sibling that links the same library has only one.
func (r *Registry) IsOfThisProgram(f *store.Finding, name string) bool {
	frames := slices.DeleteFunc(UserFrames(f.Stack), func(frame store.Frame) bool { return frame.File == "" })
	if f.BuildID == r.manifest.BuildID && !f.Fixed || len(frames) == 0 && name == r.manifest.Name {
		return true
	} else if len(frames) == 0 {
		return false
	}
	root := frames[len(frames)-1]
	roots := r.namesakes(root.File) // a thread's stack, or a deep one, does not end in the entry
	if isEntry(root.Function) {
		roots = nil
		for _, function := range r.manifest.Funcs {
			if function.Name == root.Function {
				roots = append(roots, function.Pos.File)
			}
		}
	}
	if slices.Contains(roots, root.File) {
		return true
	}
	hasCode := func(file string) bool {
		function := BareName(f.Function)
		return r.HasLine(file, f.Anchor) || !isEntry(function) && r.Mentions(file, function[strings.LastIndex(function, ":")+1:])
	}
	sameRoot := slices.ContainsFunc(roots, func(file string) bool {
		if others := r.namesakes(f.File); root.File != f.File && len(others) > 0 {
			return slices.ContainsFunc(others, func(other string) bool { return way(other, file) == way(f.File, root.File) })
		}
		return SameFileName(file, root.File) || root.File == f.File && hasCode(file)
	})
	sameCode := slices.ContainsFunc(r.files, hasCode) ||
		slices.ContainsFunc(r.manifest.Funcs, func(function program.Func) bool { return !isEntry(f.Function) && function.Name == f.Function })
	sameName := name == r.manifest.Name
	return sameRoot && (sameCode || sameName) || sameCode && sameName
}

// way is the path from one file's folder to another file.
func way(from, to string) string {
	path, _ := filepath.Rel(filepath.Dir(from), to) // it fails only if one of them is relative
	return path
}
