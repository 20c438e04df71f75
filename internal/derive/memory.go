package derive

import (
	"context"
	"os"
	"slices"
	"strings"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
)

// memoryPlan links the memory checks' runtime, and lists the library functions that it checks.
// A program that has its own allocator keeps it.
func (j *job) memoryPlan(ctx context.Context, module llvm.Module) (plan linkPlan, checked []string, err error) {
	defined := nameSet{}
	for _, object := range j.objects {
		defined.add(object.defined)
	}
	for _, symbol := range module.Symbols() {
		if !symbol.IsDeclaration() && !symbol.Linkage().IsLocal() {
			defined[symbol.Name()] = true
		}
	}
	// The stand-ins of these end in memmove, and a program's own is likely to call them.
	if defined["memmove"] {
		defined["memcpy"], defined["bcopy"] = true, true
	}
	if plan.objects, err = j.runtimeObjects(ctx, "memory"); err != nil {
		return plan, nil, err
	}
	for _, path := range plan.objects {
		object, err := os.ReadFile(path)
		if err != nil {
			return plan, nil, err
		}
		names, _ := symbolsOf(object)
		for _, name := range names {
			if name, ok := strings.CutPrefix(name, instrument.CheckedPrefix); ok && !defined[name] {
				checked = append(checked, name)
			}
		}
	}
	plan.flags = []string{"-Wl,--entry=__lurcher_entry"}
	if slices.ContainsFunc([]string{"malloc", "calloc", "realloc", "free"}, func(name string) bool { return defined[name] }) {
		return plan, checked, nil
	}
	plan.cxxRuntime = "memory/operators"
	for name := range defined {
		if isAllocationOperator(name) {
			plan.cxxRuntime = ""
		}
	}
	allocator, err := j.runtimeObjects(ctx, "memory/allocator")
	plan.objects = append(plan.objects, allocator...)
	return plan, checked, err
}

// isAllocationOperator tells the forms of new and delete that a program may replace.
func isAllocationOperator(name string) bool {
	for _, start := range []string{"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_Znwj", "_Znaj", "_ZdlPvj", "_ZdaPvj"} {
		if rest, ok := strings.CutPrefix(name, start); ok &&
			strings.TrimSuffix(strings.TrimPrefix(rest, "St11align_val_t"), "RKSt9nothrow_t") == "" {
			return true
		}
	}
	return false
}
