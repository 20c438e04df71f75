package reach

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// callbacks gives, for standard functions that call an argument, its position.
var callbacks = map[string]int{
	"qsort": 3, "qsort_r": 3, "bsearch": 4, "lfind": 4, "lsearch": 4, "tsearch": 2, "tfind": 2, "tdelete": 2, "twalk": 1,
	"tdestroy": 1, "ftw": 1, "nftw": 1, "scandir": 2, "pthread_create": 2, "pthread_once": 1, "thrd_create": 1, "call_once": 1,
	"atexit": 0, "on_exit": 0, "__cxa_atexit": 0, "signal": 1, "__sysv_signal": 1, "makecontext": 1, "dl_iterate_phdr": 0,
}

// The starts of the names of functions with a known effect on addresses.
var (
	copiers = []string{"llvm.mem", "llvm.va_copy", "memcpy", "memmove", "mempcpy", "__memcpy", "__memmove"}
	// keepers belong to the C library, and may keep an address or hand one out later.
	keepers = []string{"pthread_", "thrd_", "tss_", "sigaction", "dl", "hsearch", "insque", "fopencookie", "_obstack", "swapcontext", "mmap"}
	// allocators belong to the C++ library.
	allocators = []string{"_Znw", "_Zna", "_Zdl", "_Zda"}
	// cxxLibrary keeps addresses, but is taken to call back only to start a thread.
	cxxLibrary = []string{"_ZNS", "_ZNKS", "_ZS", "__cxa_", "__dynamic_cast", "_Unwind_", "__lurcher_", "__afl_"}
)

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// addLibraryCall states what a function without bitcode may do. Of one that is
// not known, the worst is assumed.
func (a *analysis) addLibraryCall(callee llvm.Value, name string, args []node, result node, block program.BlockID) {
	// LLVM marks the standard functions that it knows as never freeing.
	standard := a.Libc[name] || startsWithAny(name, allocators) || callee.HasAttribute(llvm.OnFunction, "nofree")
	position, callsBack := callbacks[name]
	switch {
	case startsWithAny(name, copiers) && len(args) >= 2:
		a.copyMemory(args[0], args[1])
		a.flow(args[0], result)
	case name == "bcopy" && len(args) >= 2:
		a.copyMemory(args[1], args[0])
	case name == "posix_memalign" && len(args) > 0:
		a.store(args[0], a.pointerTo(objectInfo{content: a.newNode()}))
	case strings.HasPrefix(name, "llvm.load.relative"):
		a.load(args[0], anyOffset, result)
	case strings.HasPrefix(name, "llvm."):
		for _, arg := range args {
			a.flow(arg, result)
		}
	case callsBack && position < len(args):
		a.escape(args, result)
		a.sites = append(a.sites, callSite{block: block, callee: args[position]})
	case standard && !startsWithAny(name, keepers):
		// The result is new memory, or lies within the first argument.
		if result != 0 && callee.ValueType().Result().Kind() == llvm.PointerType {
			a.flow(a.pointerTo(objectInfo{content: a.newNode()}), result)
			if params := callee.ValueType().Params(); min(len(args), len(params)) > 0 && params[0].Kind() == llvm.PointerType {
				a.flow(args[0], result)
			}
		}
	default:
		a.escape(args, result)
		if !standard && (!startsWithAny(name, cxxLibrary) || strings.Contains(name, "_M_start_thread")) {
			a.sites = append(a.sites, callSite{block: block, callee: a.outside})
		}
	}
}
