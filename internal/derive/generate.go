package derive

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
)

const (
	// smallestPartition is, in instructions, the least work that repays a copy of the module.
	smallestPartition = 40_000
	// mostPartitions bounds the copies in memory.
	mostPartitions = 8
	// smallestCached is, in bytes of bitcode, the least module that is slow to generate.
	smallestCached = 32 << 10
)

// emit generates a module's code into one object file. That is most of the work
// of deriving, so a large module's object is cached by the module's content: it
// then serves a later command that needs more programs, or another runtime.
func (j *job) emit(ctx context.Context, name string, module llvm.Module, effort llvm.Effort) (string, error) {
	file := name + ".o"
	create := func(dir, _ string) error {
		// The code generator may end the process on a malformed module.
		if err := module.Verify(); err != nil {
			return fmt.Errorf("a fault in Lurcher made the %s module malformed; please report it: %.2000s", name, err.Error())
		}
		code, err := module.Object(effort)
		if err != nil {
			return fmt.Errorf("generating the %s program: %w", name, err)
		}
		return os.WriteFile(filepath.Join(dir, file), code, 0o644)
	}
	bitcode := module.Bitcode()
	if len(bitcode) < smallestCached {
		return filepath.Join(j.scratch, file), create(j.scratch, "")
	}
	key := newKey(j.clang)
	key.addFiles(llvm.Sources, isProductFile)
	fmt.Fprintln(key, file, effort)
	key.Write(bitcode)
	dir, err := j.cache.entry(ctx, "object-"+key.String(), create)
	return filepath.Join(dir, file), err
}

// generate makes objects of a module, on several cores if it is large.
// The module is of no use afterwards.
func (j *job) generate(ctx context.Context, name string, module llvm.Module, effort llvm.Effort) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	homes, count := planPartitions(module, min(runtime.GOMAXPROCS(0), mostPartitions), smallestPartition)
	return j.emitPartitions(ctx, name, module, effort, homes, count)
}

func (j *job) emitPartitions(ctx context.Context, name string, module llvm.Module, effort llvm.Effort, homes []int, count int) ([]string, error) {
	if count == 1 {
		object, err := j.emit(ctx, name, module, effort)
		return []string{object}, err
	}
	publish(module)
	bitcode := module.Bitcode()
	objects := make([]string, count)
	var group errgroup.Group
	for partition := range count {
		emit := func(own llvm.Module) (err error) {
			if err := keepPartition(own, homes, partition); err != nil {
				return err
			}
			objects[partition], err = j.emit(ctx, fmt.Sprint(name, "-", partition), own, effort)
			return err
		}
		group.Go(func() error {
			if partition == 0 {
				return emit(module)
			}
			return withModule(bitcode, emit)
		})
	}
	return objects, group.Wait()
}

// planPartitions gives each of the module's definitions a partition, so that all
// have about the same size. The first also holds the variables and aliases.
func planPartitions(module llvm.Module, most, smallest int) (homes []int, count int) {
	if most == 1 || module.Assembly() != "" || len(module.IFuncs()) > 0 || instrument.HasTypedPrologues(module) {
		return nil, 1 // these name symbols in ways that cannot be followed
	}
	functions := module.Definitions()
	sizes, order, total := make([]int, len(functions)), make([]int, len(functions)), 0
	for i, function := range functions {
		sizes[i], order[i] = len(function.Instructions()), i
		total += sizes[i]
	}
	loads := make([]int, max(1, min(most, total/smallest)))
	homes = make([]int, len(functions))
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	for _, i := range order {
		tiedToData := slices.ContainsFunc(functions[i].Users(), func(user llvm.Value) bool {
			return user.Kind() == llvm.AliasValue || user.Kind() == llvm.BlockAddressValue
		})
		if !tiedToData && !takesOwnAddresses(functions[i]) {
			homes[i] = slices.Index(loads, slices.Min(loads))
		}
		loads[homes[i]] += sizes[i]
	}
	return homes, len(loads)
}

// takesOwnAddresses tells a function with computed jumps, whose tables are variables.
func takesOwnAddresses(function llvm.Value) bool {
	return slices.ContainsFunc(function.Blocks(), func(block llvm.Block) bool { return block.Terminator().Opcode() == llvm.IndirectBr })
}

// publish lets other partitions name every symbol. A local one gets a name that
// no library has.
func publish(module llvm.Module) {
	for i, symbol := range module.Symbols() {
		if symbol.Kind() != llvm.AliasValue {
			symbol.DropComdat()
		}
		switch linkage := symbol.Linkage(); {
		case linkage.IsLocal():
			symbol.SetName(fmt.Sprint(symbol.Name(), ".", i))
			symbol.SetLinkage(llvm.External)
			symbol.SetVisibility(llvm.Hidden)
		case linkage == llvm.LinkOnce || linkage == llvm.LinkOnceODR:
			symbol.SetLinkage(llvm.WeakODR)
		}
	}
}

// keepPartition turns the definitions of all other partitions into declarations.
func keepPartition(module llvm.Module, homes []int, partition int) error {
	for i, function := range module.Definitions() {
		if homes[i] != partition {
			function.SetLinkage(llvm.AvailableExternally)
		}
	}
	if partition != 0 {
		for _, variable := range module.Globals() {
			if variable.Linkage() == llvm.Appending {
				variable.Erase()
			} else if !variable.IsDeclaration() {
				variable.SetLinkage(llvm.AvailableExternally)
			}
		}
		for _, alias := range module.Aliases() {
			alias.ReplaceUses(alias.Aliasee())
			alias.SetLinkage(llvm.Private)
		}
	}
	return module.RunPasses("elim-avail-extern,globaldce")
}
