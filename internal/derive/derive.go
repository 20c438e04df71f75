// Package derive makes the fuzz, trace, sanitize and uninit programs and their manifest
// from the bitcode in a program that `lurcher cc` built, and caches them.
package derive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/compile"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/reach"
)

// Programs is a set of derived programs.
type Programs uint8

// The sets. The manifest comes with each, but its Sites only with Trace. The uninit program comes with Sanitize.
const (
	ManifestOnly Programs = 1 << iota
	Fuzz
	Trace
	Sanitize
	All = ManifestOnly | Fuzz | Trace | Sanitize
)

// edgeCountSymbol is defined in every derived program.
const edgeCountSymbol = "__lurcher_edge_count"

// Options may be zero.
type Options struct {
	// Progress is told of each step as it starts, one call at a time. A cached
	// build has no steps.
	Progress func(step string)
	// Need is the programs that the caller will run; zero means All.
	Need Programs
}

// Derive returns the build of a program, given by its path, its name on PATH or
// its libtool wrapper; or opens a folder that Export wrote.
func Derive(ctx context.Context, path string, options Options) (*program.Build, error) {
	if options.Need == 0 {
		options.Need = All
	}
	options.Need |= ManifestOnly
	if info, err := os.Stat(path); err == nil && info.IsDir() && exists(filepath.Join(path, program.ManifestName)) {
		return openExported(path)
	}
	input, err := readInput(path)
	if err != nil {
		return nil, err
	}
	j, err := newJob(input, options)
	if err != nil {
		return nil, err
	}
	dir, err := j.cache.build(ctx, j.key(), options.Need, func(dir, scratch string) error {
		j.dir, j.scratch = dir, scratch
		return j.runUntilDone(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot derive the programs of %s: %w", path, err)
	}
	build, err := program.Open(dir)
	if err != nil {
		return nil, err
	}
	build.Name, build.Symbolizer = input.name, j.clang.Tool("llvm-symbolizer")
	build.Source = path
	return build, nil
}

// job is one derivation. Its programs are made at once, each in an LLVM
// context of its own. Once they start, only the trace program's pass writes to
// the manifest, and only to Sites and Branches.
type job struct {
	*input
	options      Options
	clang        compile.Clang
	libLLVM      string
	cache        *cache
	pieces       pieceCache
	dir, scratch string
	manifest     *program.Manifest
	forDebugger  bool

	// Set by merge.
	units        instrument.Units
	objects      []foreignObject
	surroundings reach.Surroundings
	internal     []string // the functions that were public in the user's build
	inAssembly   nameSet  // whatever may be a symbol in the program's assembly
	loadsCode    bool     // the program calls dlopen or dlsym
	needsLibc    bool     // it calls what works only in a shared C library
	unimported   nameSet
	wrapMain     bool
	numbered     chan struct{} // closed once counts is set
	counts       []string      // an object that defines the numbers of edges and checks
	progressMu   sync.Mutex
}

func newJob(input *input, options Options) (*job, error) {
	clang, err := input.newestClang().Locate()
	if err != nil {
		return nil, err
	}
	cache, err := openCache()
	if err != nil {
		return nil, err
	}
	return &job{input: input, options: options, clang: clang, cache: cache, pieces: cache.pieces(), manifest: &program.Manifest{}}, nil
}

func (j *job) step(format string, args ...any) {
	j.progressMu.Lock()
	defer j.progressMu.Unlock()
	if j.options.Progress != nil {
		j.options.Progress(fmt.Sprintf(format, args...))
	}
}

// runUntilDone returns as soon as ctx ends. A call into LLVM cannot be
// interrupted, so it is left to finish unheard.
func (j *job) runUntilDone(ctx context.Context) error {
	done := make(chan error, 1)
	go func() { done <- j.run(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		j.progressMu.Lock()
		defer j.progressMu.Unlock()
		j.options.Progress = nil
		return ctx.Err()
	}
}

func (j *job) run(ctx context.Context) error {
	if err := j.openToolchain(ctx); err != nil {
		return err
	}
	defer llvm.ReleaseMemory()
	llvmContext := llvm.NewContext()
	defer llvmContext.Dispose()
	module, err := j.merge(llvmContext)
	if err != nil {
		return err
	}
	j.manifest.Checks = instrument.MarkChecks(module, j.units)
	j.manifest.Tokens = instrument.Tokens(module)
	instrument.MarkSelectiveCoverage(module, j.manifest.Harness)
	if !j.manifest.Harness {
		j.manifest.CommandLine = instrument.FindOptions(module)
		j.wrapMain = instrument.InsertStart(module)
	}
	if err := module.RunPasses("globaldce"); err != nil {
		return err
	}

	j.numbered = make(chan struct{})
	if j.forDebugger {
		return j.debugProgram(ctx, module)
	}
	group, ctx := errgroup.WithContext(ctx)
	branchOff := func(need Programs, finishers ...func(context.Context, llvm.Module) error) {
		if j.options.Need&need == 0 {
			return
		}
		bitcode := module.Bitcode()
		for _, finish := range finishers {
			group.Go(func() error {
				return withModule(bitcode, func(own llvm.Module) error { return finish(ctx, own) })
			})
		}
	}
	branchOff(Sanitize, j.sanitizeProgram, j.uninitProgram)
	group.Go(func() error {
		numbering, err := j.number(ctx, module)
		if err != nil {
			return err
		}
		branchOff(Trace, func(ctx context.Context, own llvm.Module) error {
			j.step("making the trace program")
			return j.traceProgram(ctx, own)
		})
		if j.options.Need&Fuzz == 0 {
			return nil
		}
		return j.fuzzProgram(ctx, numbering)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return (&program.Build{Dir: j.dir, Manifest: j.manifest}).Save()
}

// withModule lends a module in a context of its own.
func withModule(bitcode []byte, use func(llvm.Module) error) error {
	llvmContext := llvm.NewContext()
	defer llvmContext.Dispose()
	module, err := llvmContext.Parse(bitcode)
	if err != nil {
		return err
	}
	return use(module)
}

// number optimises the module and completes the manifest.
func (j *job) number(ctx context.Context, module llvm.Module) (*instrument.Numbering, error) {
	j.step("optimising")
	if err := instrument.Optimise(module, j.units, j.manifest.Checks); err != nil {
		return nil, err
	}
	numbering := instrument.Number(module, j.manifest)
	j.step("finding the checks within reach of each edge")
	reach.Analyse(numbering, j.manifest, j.surroundings)
	j.manifest.BuildID = j.buildID(numbering)
	return numbering, j.defineCounts(ctx, module)
}

// defineCounts makes the object that every link waits for.
func (j *job) defineCounts(ctx context.Context, module llvm.Module) error {
	counts := module.NewSibling("counts")
	word := module.Context().Int(32)
	for i, name := range []string{edgeCountSymbol, "__lurcher_check_count"} {
		global := counts.AddGlobal(name, word)
		global.SetInitializer(llvm.ConstInt(word, uint64([]int{len(j.manifest.Edges), len(j.manifest.Checks)}[i])))
		global.SetReadOnly(true)
	}
	var err error
	if j.counts, err = j.generate(ctx, countsCode, counts); err != nil {
		return err
	}
	close(j.numbered)
	return nil
}

// buildID names the code and its ids, whatever folder holds the sources.
func (j *job) buildID(numbering *instrument.Numbering) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%d %d %x\n", j.clang.Version, len(j.manifest.Edges), numbering.Fingerprint())
	for _, check := range j.manifest.Checks {
		fmt.Fprintln(sum, check.Kind, filepath.Base(check.Pos.File), check.Pos.Line, check.Pos.Column)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func (j *job) fuzzProgram(ctx context.Context, numbering *instrument.Numbering) error {
	j.step("making the fuzz program")
	// A crash that the sanitize program does not repeat is placed by this one's lines.
	if err := numbering.Module.RunPasses("strip-nonlinetable-debuginfo"); err != nil {
		return err
	}
	plan, checked, err := j.memoryPlan(ctx, numbering.Module)
	if err != nil {
		return err
	}
	numbering.ProbeCompares(j.manifest)
	numbering.CheckMemory(checked)
	numbering.Cover()
	objects, err := j.generate(ctx, fuzzCode, numbering.Module)
	if err != nil {
		return err
	}
	runtime, err := j.runtimeObjects(ctx, "fuzz", "leaks")
	if err != nil {
		return err
	}
	if j.manifest.Harness {
		plan.flags = append(plan.flags, "-Wl,--wrap=exit")
	}
	plan.output, plan.objects, plan.static = "fuzz", slices.Concat(objects, runtime, plan.objects), true
	return j.link(ctx, plan)
}

func (j *job) sanitizeProgram(ctx context.Context, module llvm.Module) error {
	j.step("making the sanitize program")
	for _, name := range j.internal {
		if function := module.Function(name); function != 0 {
			function.SetLinkage(llvm.External)
		}
	}
	if err := instrument.Sanitize(module, j.units); err != nil {
		return err
	}
	objects, err := j.generate(ctx, sanitizeCode, module)
	if err != nil {
		return err
	}
	runtime, err := j.runtimeObjects(ctx, "sanitize", "leaks")
	if err != nil {
		return err
	}
	return j.link(ctx, linkPlan{
		output: "sanitize", objects: append(objects, runtime...), cxxRuntime: "sanitize/cxx",
		flags: []string{"-fsanitize=address", "-Wl,--wrap=__lsan_ignore_object,--wrap=__lsan_disable,--wrap=__lsan_enable"},
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
