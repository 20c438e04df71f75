package derive

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/derive/split"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// generation is how one program's machine code is made.
type generation struct {
	name   string
	effort llvm.Effort
	// lines is the size of a piece that repays the start of a code generator.
	lines int
	// stripped drops the positions, so that moving a line changes nothing.
	stripped bool
}

// The sanitize and uninit programs run few inputs, so the quick code generator serves.
var (
	fuzzCode     = generation{name: "fuzz", effort: llvm.DefaultEffort, lines: 2000}
	traceCode    = generation{name: "trace", effort: llvm.DefaultEffort, lines: 3000, stripped: true}
	sanitizeCode = generation{name: "sanitize", effort: llvm.NoEffort, lines: 6000}
	countsCode   = generation{name: "counts", effort: llvm.NoEffort, lines: 1}
	uninitCode   = generation{name: "uninit", effort: llvm.NoEffort, lines: 6000}
)

// cores admits as many pieces at once as can run.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// generate makes objects of a module, which is of no use afterwards. That is most of the
// work of deriving, so it is done in pieces, and each object is cached by the very text
// that it is made from. It then serves after an edit, and for other programs with that code.
func (j *job) generate(ctx context.Context, how generation, module llvm.Module) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plan := split.Plan{Order: sourceOrder(module), Lines: how.lines, Apart: "__lurcher_"}
	if plan.Whole = j.namesUnseen(module); plan.Whole {
		plan.Apart = instrument.BasePrefix
	}
	if how.stripped {
		module.StripDebugInfo()
	}
	instrument.DropUnits(module)
	for _, symbol := range slices.Concat(module.Functions(), module.Globals()) {
		symbol.DropComdat()
	}
	// The parser and the code generator may end the process on a malformed module.
	if err := module.Verify(); err != nil {
		return nil, fmt.Errorf("a fault in Lurcher made the %s module malformed; please report it: %.2000s", how.name, err.Error())
	}
	pieces := split.Module(module.String(), plan)

	objects, largestFirst := make([]string, len(pieces)), make([]int, len(pieces))
	for i := range pieces {
		objects[i], largestFirst[i] = filepath.Join(j.scratch, fmt.Sprintf("%s-%d.o", how.name, i)), i
	}
	slices.SortFunc(largestFirst, func(a, b int) int { return pieces[b].Lines - pieces[a].Lines })
	generator := j.generatorKey(how.effort)
	group, ctx := errgroup.WithContext(ctx)
	for _, i := range largestFirst {
		cores <- struct{}{}
		group.Go(func() error {
			defer func() { <-cores }()
			if err := ctx.Err(); err != nil {
				return err
			}
			text := pieces[i].Text()
			code, err := j.pieces.get(pieceKey(generator, text), func() ([]byte, error) { return pieceObject(text, how.effort) })
			if err != nil {
				return fmt.Errorf("generating the %s program: %w", how.name, err)
			}
			return os.WriteFile(objects[i], code, 0o644)
		})
	}
	return objects, group.Wait()
}

func pieceObject(text []byte, effort llvm.Effort) ([]byte, error) {
	llvmContext := llvm.NewContext()
	defer llvmContext.Dispose()
	module, err := llvmContext.ParseText(text)
	if err != nil {
		return nil, fmt.Errorf("a fault in Lurcher made a piece malformed; please report it: %.2000s", err.Error())
	}
	return module.Object(effort)
}

// sourceOrder sorts a module's definitions by file and line. Those that an edit moves are
// then neighbours, and the order does not depend on which program holds them.
func sourceOrder(module llvm.Module) []int {
	type place struct {
		program.Position
		name string
	}
	var order []int
	var places []place
	positions := llvm.Positions{}
	for _, function := range module.Definitions() {
		if function.Linkage() != llvm.AvailableExternally {
			order, places = append(order, len(order)), append(places, place{positions.Of(function), function.Name()})
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := &places[i], &places[j]
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.name, b.name))
	})
	return order
}

// onlyDeclares matches assembly that defines nothing, as libstdc++'s <iostream> has it.
var onlyDeclares = regexp.MustCompile(`^(\s*\.globl\s+\w+)*\s*$`)

// namesUnseen tells a module that refers to its local symbols in ways that cannot be followed.
func (j *job) namesUnseen(module llvm.Module) bool {
	for name := range j.inAssembly {
		if symbol := cmp.Or(module.Function(name), module.Global(name)); symbol != 0 && symbol.Linkage().IsLocal() {
			return true
		}
	}
	return !onlyDeclares.MatchString(module.Assembly()) || instrument.HasTypedPrologues(module)
}

// restoreNames gives a linked program's local symbols the names of the source, for stacks and debuggers.
func restoreNames(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return err
	}
	table := file.Section(".strtab")
	if table == nil {
		return nil
	}
	names := content[table.Offset:][:table.Size]
	copy(names, bytes.ReplaceAll(names, []byte(split.Suffix), []byte("\x00"+split.Suffix[1:])))
	return os.WriteFile(path, content, 0o755)
}
