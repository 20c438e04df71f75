package derive

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
)

// mostNamedObjects keeps the list of what has no bitcode to one line.
const mostNamedObjects = 8

// describe fills the manifest's facts about the whole program.
func (j *job) describe(module llvm.Module) {
	defines := func(name string) bool { return module.Function(name) != 0 && !module.Function(name).IsDeclaration() }
	j.manifest.Name, j.manifest.WordSize = j.name, j.word().Bits
	j.manifest.Harness = defines("LLVMFuzzerTestOneInput") && !defines("main")
	j.manifest.CustomMutator = defines("LLVMFuzzerCustomMutator")
	j.manifest.CustomCrossOver = j.manifest.Harness && defines("LLVMFuzzerCustomCrossOver")
	for _, library := range j.natives {
		if library.isStandard() || library.isSanitizer() {
			continue
		}
		if !library.indirect {
			j.manifest.Uninstrumented = append(j.manifest.Uninstrumented, filepath.Base(library.path))
		}
		if !library.isInstalled() {
			j.manifest.Libraries = append(j.manifest.Libraries, library.path)
		}
	}
	objects := j.foreignObjects(module)
	if len(objects) > mostNamedObjects {
		objects = append(objects[:mostNamedObjects-1], fmt.Sprintf("%d more objects", len(objects)-mostNamedObjects+1))
	}
	j.manifest.Uninstrumented = append(j.manifest.Uninstrumented, objects...)
	if module.Function("dlopen") != 0 || module.Function("dlmopen") != 0 {
		j.manifest.Uninstrumented = append(j.manifest.Uninstrumented, "code loaded by dlopen")
	}
}

// foreignObjects names the objects and archives without bitcode that the program
// starts in or calls, and each source that gave none.
func (j *job) foreignObjects(module llvm.Module) (names []string) {
	isNeeded := func(name string) bool {
		function := module.Function(name)
		return function == 0 && name == "main" || function != 0 && function.IsDeclaration()
	}
	for _, object := range j.objects {
		name, _, _ := strings.Cut(object.Name, "(") // an archive stands for its members
		if object.Problem != "" {
			name = fmt.Sprintf("%s (%s)", object.Name, object.Problem)
		} else if !slices.ContainsFunc(object.defined, isNeeded) {
			continue
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// foreignObject is machine code that is linked as it is.
type foreignObject struct {
	compile.Object
	defined []string
}
