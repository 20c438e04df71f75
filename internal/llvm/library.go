// Package llvm is a thin, typed binding of the LLVM-C API, loaded at run time.
// The differences between LLVM versions end here.
//
// Handles are plain words, and zero means none. A Context and all that lives in
// it belong to one goroutine at a time; separate contexts may work in parallel.
package llvm

import (
	"embed"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Sources is this package's text. Cached code is valid while it stays the same.
//
//go:embed *.go
var Sources embed.FS

// OldestVersion is the first major version with all that this package calls.
const OldestVersion = 16

// library is the process's one libLLVM. It cannot be unloaded, and LLVM keeps
// its option and target tables in globals, so a second one is refused.
var library struct {
	sync.Mutex
	path   string
	handle uintptr
	// symbols is replaced, never changed, so that calls need no lock.
	symbols atomic.Pointer[map[string]uintptr]
}

// Open loads the shared library at path. It must succeed before any other call.
func Open(path string) error {
	loading.Lock()
	defer loading.Unlock()
	switch library.path {
	case path:
		return nil
	case "":
	default:
		return fmt.Errorf("cannot load %s beside %s: build every program of one command with the same clang", path, library.path)
	}
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("cannot load LLVM: %w", err)
	}
	if _, err := purego.Dlsym(handle, "LLVMGetVersion"); err != nil {
		return fmt.Errorf("%s is too old: install clang %d or later", path, OldestVersion)
	}
	library.path, library.handle = path, handle
	library.symbols.Store(&map[string]uintptr{})
	for _, part := range []string{"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"} {
		call("InitializeX86" + part)
	}
	// A pipeline cannot give the asan pass these options in every version.
	options := []unsafe.Pointer{cString("lurcher"), cString("-asan-use-after-scope"), cString("-asan-recover")}
	call("ParseCommandLineOptions", uintptr(len(options)), uintptr(array(options)), 0)
	return nil
}

var loading sync.Mutex

// ReleaseMemory gives the system back what LLVM has freed, which the C library would
// keep for as long as the process lasts.
func ReleaseMemory() {
	if trim, err := purego.Dlsym(purego.RTLD_DEFAULT, "malloc_trim"); err == nil {
		purego.SyscallN(trim, 0)
	}
}

// symbol finds the C function "LLVM"+name; it is zero if this version has none.
func symbol(name string) uintptr {
	if address, ok := (*library.symbols.Load())[name]; ok {
		return address
	}
	library.Lock()
	defer library.Unlock()
	address, err := purego.Dlsym(library.handle, "LLVM"+name)
	if err != nil {
		address = 0
	}
	symbols := maps.Clone(*library.symbols.Load())
	symbols[name] = address
	library.symbols.Store(&symbols)
	return address
}

// call runs the C function "LLVM"+name. A Go pointer must be converted to
// uintptr in the argument list itself, which keeps it alive and in place.
// Results narrower than a word have stray upper bits: pass them through number
// or truth.
//
//go:uintptrescapes
func call(name string, args ...uintptr) uintptr {
	address := symbol(name)
	if address == 0 {
		panic(fmt.Sprintf("%s has no LLVM%s", library.path, name))
	}
	result, _, _ := purego.SyscallN(address, args...)
	return result
}

func number(result uintptr) int { return int(int32(result)) }
func truth(result uintptr) bool { return int32(result) != 0 }

func flag(b bool) uintptr {
	if b {
		return 1
	}
	return 0
}

// cString copies s with a terminating zero.
func cString(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }

// array points at the handles of a slice.
func array[T any](handles []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(handles)) }

// view shows n values of C memory without copying them.
func view[T any](address uintptr, n int) []T {
	if address == 0 {
		return nil
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), n)
}

// goString copies a zero-terminated C string.
func goString(address uintptr) string {
	return unix.BytePtrToString(unsafe.SliceData(view[byte](address, 1)))
}

// message copies and frees a string that LLVM allocated.
func message(address uintptr) string {
	defer call("DisposeMessage", address)
	return goString(address)
}

// sized calls a getter that returns a string and stores its length.
func sized(name string, handle uintptr) string {
	var length uint64
	address := call(name, handle, uintptr(unsafe.Pointer(&length)))
	return string(view[byte](address, int(length)))
}

// chain collects a linked list, so that callers may change it while they loop.
func chain[T ~uintptr](first uintptr, next string) []T {
	var all []T
	for item := first; item != 0; item = call(next, item) {
		all = append(all, T(item))
	}
	return all
}

// filled collects n handles from a getter that fills an array.
func filled[T ~uintptr](name string, handle uintptr, n int) []T {
	all := make([]T, n)
	if n > 0 {
		call(name, handle, uintptr(array(all)))
	}
	return all
}
