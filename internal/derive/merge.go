package derive

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/outline"
	"lurcher/internal/reach"
)

// nameSet holds symbols' names.
type nameSet map[string]bool

func (s nameSet) add(lists ...[]string) nameSet {
	for _, list := range lists {
		for _, name := range list {
			s[name] = true
		}
	}
	return s
}

// entryPoints are used by the C library, the runtime or the code generator.
var entryPoints = nameSet{}.add(strings.Fields(`main malloc calloc realloc free memalign aligned_alloc posix_memalign
	malloc_usable_size memcpy memmove memset memcmp bcmp`))

func isEntryPoint(name string) bool {
	return entryPoints[name] || strings.HasPrefix(name, "LLVMFuzzer") || strings.HasPrefix(name, "__wrap_") || instrument.IsSanitizerSymbol(name)
}

// merge makes one module of the whole program, without its unused code.
func (j *job) merge(context llvm.Context) (llvm.Module, error) {
	j.step("reading the bitcode of %s", j.name)
	outside, err := j.objectSymbols()
	if err != nil {
		return 0, err
	}
	var modules []llvm.Module
	defined := nameSet{}
	j.inAssembly = nameSet{}
	for _, part := range j.parts {
		module, err := j.mergePart(context, part)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", part.path, err)
		}
		j.manifest.Outline = j.manifest.Outline.With(outline.Read(module, publicIn(module, part)))
		words := assemblyWords(module)
		outside.add(words)
		j.inAssembly.add(words)
		if len(j.parts) > 1 {
			// What a part does not export is its own, whatever other parts call theirs.
			exports := nameSet{}.add(part.exports)
			internalise(module, func(name string) bool { return exports[name] || outside[name] })
			yieldToEarlier(module, defined)
		}
		modules = append(modules, module)
	}
	module, err := linkAll(modules)
	if err != nil {
		return 0, err
	}
	j.noteUnimported(module)

	uses := func(name string) bool { return module.Function(name) != 0 || outside[name] }
	if j.loadsCode = slices.ContainsFunc([]string{"dlopen", "dlmopen", "dlsym"}, uses); j.loadsCode {
		for _, part := range j.parts {
			outside.add(part.exports)
		}
	}
	j.needsLibc = j.loadsCode || slices.ContainsFunc(module.Functions(), func(f llvm.Value) bool { return needsSharedLibc(f.Name()) })
	for name := range outside {
		j.needsLibc = j.needsLibc || needsSharedLibc(name)
	}
	libc := nameSet{}
	for _, library := range j.natives {
		outside.add(library.exports, library.imports)
		if library.stem() == "libc" || library.stem() == "libm" {
			libc.add(library.exports)
		}
	}
	j.surroundings = reach.Surroundings{Shared: outside, Libc: libc}
	if err := j.dropUnused(module, outside); err != nil {
		return 0, err
	}
	j.describe(module)
	return module, j.completeOutline(module)
}

// dropUnused deletes what no entry point leads to. Variables then become public
// again, or the optimiser would delete the bad stores to one that is never read.
func (j *job) dropUnused(module llvm.Module, outside nameSet) error {
	public := internalise(module, func(name string) bool { return outside[name] })
	if err := module.RunPasses("globaldce"); err != nil {
		return err
	}
	for _, name := range public {
		if variable := module.Global(name); variable != 0 && !variable.IsReadOnly() {
			variable.SetLinkage(llvm.External)
		} else if module.Function(name) != 0 {
			j.internal = append(j.internal, name)
		}
	}
	return nil
}

// objectSymbols lists what the objects without bitcode define or use.
func (j *job) objectSymbols() (nameSet, error) {
	names := nameSet{}
	addObject := func(object compile.Object, content []byte) {
		defined, undefined := symbolsOf(content)
		j.objects = append(j.objects, foreignObject{object, defined})
		names.add(defined, undefined)
	}
	for _, frame := range j.frames() {
		if frame.Object != nil {
			addObject(*frame.Object, frame.Data)
		}
		if frame.Link == nil {
			continue
		}
		for _, flag := range frame.Link.Flags {
			names.add(symbolPattern.FindAllString(flag, -1)) // for --defsym
		}
		for _, library := range frame.Link.Libraries {
			path := archivePath(library)
			if path == "" {
				continue
			}
			content, unmap, err := compile.MapFile(path)
			if err != nil {
				return nil, fmt.Errorf("a library that %s was linked with is gone: %w", j.name, err)
			}
			members, _ := compile.ReadArchive(path, content)
			for _, member := range members {
				addObject(compile.Object{Name: filepath.Base(path)}, member.Content)
			}
			unmap()
		}
	}
	return names, nil
}

// archivePath is the file of a recorded library, unless that is a shared one.
func archivePath(library string) string {
	name, searched := strings.CutPrefix(library, "-l")
	if !searched {
		return library
	}
	name, exact := strings.CutPrefix(name, ":")
	for _, folder := range systemFolders() {
		if !exact && exists(filepath.Join(folder, "lib"+name+".so")) {
			break
		}
		for _, file := range []string{"lib" + name + ".a", name} {
			if path := filepath.Join(folder, file); strings.HasSuffix(file, ".a") && exists(path) {
				return path
			}
		}
	}
	return ""
}

// symbolsOf gives nothing for a file that is no object; the linker judges that.
func symbolsOf(object []byte) (defined, undefined []string) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return nil, nil
	}
	symbols, err := file.Symbols()
	if err != nil {
		return nil, nil
	}
	return publicNames(symbols)
}

// largestGroup bounds the C++ units that are linked one after another, since each link walks its whole target.
const largestGroup = 32

// mergePart joins the units of one program or library.
func (j *job) mergePart(context llvm.Context, part *image) (llvm.Module, error) {
	var wrapped []string
	for _, frame := range part.frames {
		if frame.Link != nil {
			wrapped = append(wrapped, frame.Link.Wrapped...)
		}
	}
	var modules []llvm.Module
	defined := nameSet{}
	inLast := 0 // the C++ units that the last module holds
	mixed := slices.ContainsFunc(j.frames(), func(f compile.Frame) bool { return f.Unit != nil && !f.Unit.Wraps })
	for _, frame := range part.frames {
		if frame.Unit == nil {
			continue
		}
		// Most of a C++ unit is inline functions that an earlier one has too, and that are then never read.
		parse, ownInlines := context.Parse, frame.Unit.Wraps && mixed
		if frame.Unit.CXX && !ownInlines && len(wrapped) == 0 {
			parse = context.ParseLazily
		}
		module, err := parse(frame.Data)
		if err != nil {
			return 0, fmt.Errorf("the bitcode of %s: %w", frame.Unit.Source, err)
		}
		instrument.SetUnit(module, len(j.units))
		instrument.UseFeatures(module)
		j.units = append(j.units, *frame.Unit)
		for _, name := range wrapped {
			redirect(module, name, "__wrap_"+name)
			redirect(module, "__real_"+name, name)
		}
		if ownInlines {
			keepOwnInlines(module)
		}
		module.SetAssembly(withoutVersions(module.Assembly()))
		yieldToEarlier(module, defined)
		if !frame.Unit.CXX {
			modules, inLast = append(modules, module), 0
			continue
		}
		if inLast%largestGroup == 0 {
			modules = append(modules, context.NewModule(frame.Unit.Source))
		}
		inLast++
		if err := modules[len(modules)-1].Link(module); err != nil {
			return 0, fmt.Errorf("the bitcode of %s: %w", frame.Unit.Source, err)
		}
	}
	if len(modules) == 0 {
		return context.NewModule(part.path), nil
	}
	return linkAll(modules)
}

// keepOwnInlines keeps a unit's copies of inline functions apart from those that
// other flags compiled. One whose address is taken has to stay one function.
func keepOwnInlines(module llvm.Module) {
	for _, function := range module.Definitions() {
		if function.Linkage() == llvm.LinkOnceODR && len(module.Calls(function.Name())) == len(function.Users()) {
			function.DropComdat()
			function.SetLinkage(llvm.Internal)
		}
	}
}

// linkAll joins modules in order, by halves: each link walks its whole target.
func linkAll(modules []llvm.Module) (llvm.Module, error) {
	if len(modules) == 1 {
		return modules[0], nil
	}
	first, firstErr := linkAll(modules[:len(modules)/2])
	second, secondErr := linkAll(modules[len(modules)/2:])
	if err := errors.Join(firstErr, secondErr); err != nil {
		return 0, err
	}
	return first, first.Link(second)
}

// redirect does for one unit what the linker's --wrap does.
func redirect(module llvm.Module, from, to string) {
	function := module.Function(from)
	if function == 0 || !function.IsDeclaration() {
		return
	}
	if target := module.Function(to); target != 0 {
		function.ReplaceUses(target)
		function.Erase()
	} else {
		function.SetName(to)
	}
}

// yieldToEarlier lets the first of several definitions of a name win.
func yieldToEarlier(module llvm.Module, defined nameSet) {
	for _, symbol := range module.Symbols() {
		if symbol.Linkage() != llvm.External || symbol.IsDeclaration() {
			continue
		}
		name := symbol.Name()
		if defined[name] {
			symbol.SetLinkage(llvm.Weak)
		}
		defined[name] = true
	}
}

// internalise makes local the definitions that nothing outside needs, and returns
// the names of those that had been plain public ones.
func internalise(module llvm.Module, needed func(name string) bool) (public []string) {
	for _, symbol := range module.Symbols() {
		linkage, name := symbol.Linkage(), symbol.Name()
		if symbol.IsDeclaration() || linkage == llvm.Appending || linkage == llvm.AvailableExternally {
			continue
		}
		if symbol.Kind() != llvm.AliasValue {
			// Duplicates are gone, and a group must not tie local symbols to a public one.
			symbol.DropComdat()
		}
		if linkage.IsLocal() || needed(name) || isEntryPoint(name) || symbol.Kind() == llvm.GlobalValue && symbol.Section() != "" {
			continue
		}
		symbol.SetLinkage(llvm.Internal)
		if linkage == llvm.External || linkage == llvm.Common {
			public = append(public, name)
		}
	}
	return public
}

var (
	symbolPattern  = regexp.MustCompile(`[A-Za-z_][A-Za-z0-9_]*`)
	escapePattern  = regexp.MustCompile(`\\[0-9A-F]{2}`)
	versionPattern = regexp.MustCompile(`\.symver\s+(\w+)\s*,\s*(\w+)(@+)[^\n;]*`)
)

// assemblyWords lists whatever may be a symbol in a module's assembly, inline too.
func assemblyWords(module llvm.Module) []string {
	words := symbolPattern.FindAllString(module.Assembly(), -1)
	seen := map[llvm.Value]bool{}
	for _, function := range module.Definitions() {
		for _, instruction := range function.Instructions() {
			if !instruction.IsCall() {
				continue
			}
			if callee := instruction.Callee(); callee.Kind() == llvm.AsmValue && !seen[callee] {
				seen[callee] = true
				code := escapePattern.ReplaceAllString(strings.Split(callee.String(), `"`)[1], " ")
				words = append(words, symbolPattern.FindAllString(code, -1)...)
			}
		}
	}
	return words
}

// withoutVersions keeps only the default of a shared library's versioned
// symbols, as a plain alias: a program has no version script.
func withoutVersions(assembly string) string {
	return versionPattern.ReplaceAllStringFunc(assembly, func(directive string) string {
		parts := versionPattern.FindStringSubmatch(directive)
		if parts[3] == "@" || parts[1] == parts[2] {
			return ""
		}
		return fmt.Sprintf(".globl %[2]s; .set %[2]s, %[1]s", parts[1], parts[2])
	})
}
