package derive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"lurcher/internal/compile"
	"lurcher/internal/instrument"
	"lurcher/internal/instrument/tracing"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// probeSource has a two-way branch, a switch, a memory access and each kind of
// check, all of which depend on its arguments.
const probeSource = `
void abort(void), one(void), two(void), three(void);
int table[8];
int probe(int *in, int a, int b, unsigned u) {
  if (a == 42) abort();
  switch (b) { case 1: one(); break; case 5: two(); break; case 9: three(); }
  table[u] = *in + a;
  return (a >> b) ^ (int)(u * u) ^ (100 / in[1]);
}
`

var probeKinds = []program.Kind{
	program.Abort, program.ArrayBounds, program.SignedOverflow, program.UnsignedOverflow, program.Shift, program.DivideByZero,
}

// openToolchain loads libLLVM, and refuses a compiler whose output the passes do
// not understand: it would give a campaign that finds nothing and says so.
func (j *job) openToolchain(ctx context.Context) error {
	library, err := Library(j.clang)
	if err != nil {
		return err
	}
	if err := llvm.Open(library); err != nil {
		return err
	}
	j.libLLVM = library
	seen := map[compile.Clang]bool{}
	for _, frame := range j.frames() {
		if frame.Unit == nil || seen[frame.Unit.Clang] {
			continue
		}
		seen[frame.Unit.Clang] = true
		clang, err := frame.Unit.Clang.Locate()
		if err != nil {
			continue // an older clang need not be installed, since the newest reads its bitcode
		}
		key := newKey(clang)
		key.addIdentity(library)
		key.addPasses()
		// The entry is empty: that it exists is the result.
		if _, err := j.cache.entry(ctx, "probe-"+key.String(), func(string, string) error { return probe(ctx, clang) }); err != nil {
			return err
		}
	}
	return nil
}

func probe(ctx context.Context, clang compile.Clang) error {
	bitcode, err := clang.Bitcode(ctx, probeSource)
	if err == nil {
		err = probePasses(bitcode)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("clang %d at %s is not a compiler that Lurcher understands (on a test program, %w): "+
		"run 'apt-get install clang-%[4]d', and build the program again with %[5]s=clang-%[4]d",
		clang.Version, clang.Path, err, compile.PreferredVersion, compile.ClangVariable)
}

// probePasses takes the probe through the passes of all the programs, short of
// generating code, which is what would take time.
func probePasses(bitcode []byte) (err error) {
	defer func() {
		// The binding panics if libLLVM lacks a function.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
	}()
	units, manifest := instrument.Units{{Optimised: true}}, &program.Manifest{}
	var marked, numbered []byte
	err = withModule(bitcode, func(module llvm.Module) error {
		instrument.SetUnit(module, 0)
		manifest.Checks = instrument.MarkChecks(module, units)
		marked = module.Bitcode()
		if err := instrument.Optimise(module, units, manifest.Checks); err != nil {
			return err
		}
		for _, kind := range probeKinds {
			if !slices.ContainsFunc(manifest.Checks, func(c program.Check) bool { return c.Kind == kind && c.Removed == program.Kept }) {
				return fmt.Errorf("it gave no %s check", kind)
			}
		}
		numbering := instrument.Number(module, manifest)
		for _, kind := range []program.BranchKind{program.If, program.Switch} {
			if !slices.ContainsFunc(manifest.Branches, func(b program.Branch) bool { return b.Kind == kind && b.Pos.Line > 0 }) {
				return errors.New("it lost the edges or the position of a branch")
			}
		}
		numbered = module.Bitcode()
		numbering.CheckMemory(nil)
		numbering.Cover()
		return module.Verify()
	})
	if err != nil {
		return err
	}
	return errors.Join(
		withModule(numbered, func(module llvm.Module) error { return probeTracing(module, manifest) }),
		withModule(marked, func(module llvm.Module) error { return probeSanitizing(module, units) }),
		withModule(marked, func(module llvm.Module) error { return probeTracking(module, units) }))
}

func probeTracing(module llvm.Module, manifest *program.Manifest) error {
	branches := len(manifest.Branches)
	events, err := tracing.Instrument(module, manifest, tracing.Runtime{})
	if err != nil {
		return err
	}
	if events[wire.StepBranch] < branches || events[wire.StepCheck] < len(probeKinds)-1 { // an abort has no condition to trace
		return errors.New("its trace lacked branches or checks")
	}
	return module.Verify()
}

func probeSanitizing(module llvm.Module, units instrument.Units) error {
	if err := instrument.Sanitize(module, units); err != nil {
		return err
	}
	if len(module.Calls("__asan_report_load4_noabort"))+len(module.Calls("__asan_load4")) == 0 {
		return errors.New("it gave no check of a memory access")
	}
	return module.Verify()
}

func probeTracking(module llvm.Module, units instrument.Units) error {
	if err := instrument.TrackUninitialised(module, units, nil); err != nil {
		return err
	}
	if len(module.Calls("__msan_warning")) == 0 || len(module.Calls("__lurcher_stored_undefined")) == 0 {
		return errors.New("it gave no check of an undefined value")
	}
	return module.Verify()
}
