package derive

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"lurcher/runtime"
)

// runtimeObjects compiles each source in these folders of the runtime.
func (j *job) runtimeObjects(ctx context.Context, folders ...string) ([]string, error) {
	var objects []string
	for _, folder := range folders {
		files, err := j.compileRuntime(ctx, folder, "-fno-pie", "-gline-tables-only")
		if err != nil {
			return nil, err
		}
		objects = append(objects, files...)
	}
	return objects, nil
}

// definedIn lists the public symbols that object files define.
func definedIn(objects []string) (names []string, err error) {
	for _, file := range objects {
		object, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		defined, _ := symbolsOf(object)
		names = append(names, defined...)
	}
	return names, nil
}

// runtimeBitcode compiles each source in a folder of the runtime to bitcode.
func (j *job) runtimeBitcode(ctx context.Context, folder string, flags ...string) ([][]byte, error) {
	files, err := j.compileRuntime(ctx, folder, append([]string{"-emit-llvm"}, flags...)...)
	if err != nil {
		return nil, err
	}
	modules := make([][]byte, len(files))
	for i, file := range files {
		if modules[i], err = os.ReadFile(file); err != nil {
			return nil, err
		}
	}
	return modules, nil
}

// compileRuntime returns one cached output for each source in a folder.
func (j *job) compileRuntime(ctx context.Context, folder string, flags ...string) ([]string, error) {
	sources, err := fs.Glob(runtime.Sources, folder+"/*.c*")
	if err != nil || len(sources) == 0 {
		return nil, err
	}
	flags = slices.Concat([]string{j.word().Flag}, j.word().RuntimeFlags, flags)
	isCXX := func(source string) bool { return strings.HasSuffix(source, ".cc") }
	var cxxFlags []string
	if slices.ContainsFunc(sources, isCXX) {
		cxxFlags = j.standardLibraryFlags()
	}
	key := newKey(j.clang)
	key.addFiles(runtime.Sources, func(name string) bool { return path.Dir(name) == folder || strings.HasSuffix(name, ".h") })
	fmt.Fprintln(key, folder, flags, cxxFlags)
	output := func(dir, source string) string { return filepath.Join(dir, path.Base(source)+".o") }

	dir, err := j.cache.entry(ctx, "runtime-"+key.String(), func(dir, scratch string) error {
		if err := os.CopyFS(scratch, runtime.Sources); err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(goruntime.GOMAXPROCS(0))
		for _, source := range sources {
			args := slices.Concat([]string{
				"-O2", "-w", "-I", scratch, "-ffile-prefix-map=" + scratch + "=lurcher/runtime",
				"-c", filepath.Join(scratch, source), "-o", output(dir, source),
			}, flags)
			if isCXX(source) {
				args = append(args, cxxFlags...)
			}
			group.Go(func() error {
				_, err := j.clang.Output(ctx, isCXX(source), nil, args...)
				return err
			})
		}
		return group.Wait()
	})
	if err != nil {
		return nil, fmt.Errorf("compiling the runtime (does 'lurcher doctor' pass?): %w", err)
	}
	outputs := make([]string, len(sources))
	for i, source := range sources {
		outputs[i] = output(dir, source)
	}
	return outputs, nil
}
