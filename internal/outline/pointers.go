package outline

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// usage is a set of the things that a function does with a pointer. The bitcode has no types
// of pointers, so these tell a buffer from a structure.
type usage uint16

const (
	readsBytes usage = 1 << iota
	// readsText is a call of a function for strings.
	readsText
	// reads is any load, and writes any store.
	reads
	writes
	// indexes is arithmetic on the pointer, or a copy whose length varies.
	indexes
	hasFields
	// isObject is what no input can stand for: it holds pointers, is called, is freed or names a file.
	isObject
	isKept
	mayBeNull
)

// libraryUsages gives what the C library does with each argument: b and t read bytes and text,
// w writes, and o wants an object.
var libraryUsages = map[string]string{
	"t":    "strlen strnlen strdup strndup strchr strrchr atoi atol atoll atof strtol strtoul strtoll strtoull strtod strtof",
	"tt":   "strcmp strncmp strcasecmp strncasecmp strstr strspn strcspn strpbrk sscanf",
	"wt":   "strcpy strncpy strcat strncat stpcpy sprintf vsprintf",
	"wb":   "memcpy memmove",
	"bb":   "memcmp bcmp",
	"b":    "memchr memrchr memmem fmemopen",
	"w":    "memset snprintf vsnprintf",
	"-w":   "read recv pread",
	"w--o": "fread", "w-o": "fgets", "b--o": "fwrite", "to": "fputs", "-o": "fputc putc ungetc",
	"o": `free realloc _ZdlPv _ZdlPvm _ZdaPv fopen fopen64 freopen open open64 creat stat stat64 lstat access opendir unlink remove mkdir
		dlopen system popen fclose fgetc getc fseek ftell fflush feof ferror fprintf vfprintf fscanf printf vprintf`,
}

// usages follows pointers through unoptimised code, where each lives in a variable.
type usages struct {
	library map[string]string
	known   map[llvm.Value]usage
	// loads has those of each field that holds a pointer, whatever the object.
	loads map[field][]llvm.Value
}

type field struct {
	structure llvm.Type
	index     uint64
}

// fieldAt is zero for an address of anything else.
func fieldAt(address llvm.Value) field {
	if address.Opcode() != llvm.GEP || address.NumOperands() != 3 || address.SourceType().Kind() != llvm.StructType {
		return field{}
	}
	return field{address.SourceType(), address.Operand(2).Uint()}
}

func newUsages(module llvm.Module) *usages {
	u := &usages{library: map[string]string{}, known: map[llvm.Value]usage{}, loads: map[field][]llvm.Value{}}
	for _, function := range module.Definitions() {
		for _, load := range function.Instructions() {
			if load.Opcode() != llvm.Load || load.Type().Kind() != llvm.PointerType {
				continue
			}
			if from := fieldAt(load.Operand(0)); from != (field{}) {
				u.loads[from] = append(u.loads[from], load)
			}
		}
	}
	for rule, names := range libraryUsages {
		for _, name := range strings.Fields(names) {
			u.library[name] = rule
		}
	}
	return u
}

func (u *usages) of(pointer llvm.Value) usage {
	all, known := u.known[pointer]
	if !known {
		all = u.follow(pointer, map[llvm.Value]bool{})
		u.known[pointer] = all
	}
	return all
}

func (u *usages) follow(pointer llvm.Value, seen map[llvm.Value]bool) (all usage) {
	if seen[pointer] {
		return 0
	}
	seen[pointer] = true
	for _, user := range pointer.Users() {
		switch user.Opcode() {
		case llvm.Load:
			all |= reads | loadOf(user)
		case llvm.Store:
			all |= u.store(user, pointer, seen)
		case llvm.GEP:
			if user.SourceType().Kind() == llvm.StructType {
				all |= hasFields | u.follow(user, seen)&(reads|writes|isObject)
			} else {
				all |= indexes | u.follow(user, seen)&^mayBeNull
			}
		case llvm.Phi, llvm.Select:
			all |= u.follow(user, seen)
		case llvm.ICmp:
			if user.Operand(1).IsZero() && !user.HasTag(user.Type().Context().Tag("nosanitize")) {
				all |= mayBeNull
			}
		case llvm.Call, llvm.Invoke:
			all |= u.call(user, pointer, seen)
		default:
		}
	}
	return all
}

func loadOf(load llvm.Value) usage {
	switch t := load.Type(); {
	case t.Kind() == llvm.PointerType:
		return isObject
	case t == t.Context().Int(8):
		return readsBytes
	}
	return 0
}

func (u *usages) store(store, pointer llvm.Value, seen map[llvm.Value]bool) (all usage) {
	place := store.Operand(1)
	switch {
	case place == pointer:
		return writes
	case place.Opcode() != llvm.Alloca:
		for _, load := range u.loads[fieldAt(place)] {
			all |= u.follow(load, seen)
		}
		// Other objects have other pointers in that field, so only how its bytes are used counts.
		return isKept | all&(readsBytes|writes|indexes)
	}
	for _, user := range place.Users() {
		if user.Opcode() == llvm.Load {
			all |= u.follow(user, seen)
		} else if user.IsCall() && !strings.HasPrefix(user.Callee().Name(), "llvm.") {
			all |= isKept // a cursor that a helper moves
		}
	}
	return all
}

func (u *usages) call(call, pointer llvm.Value, seen map[llvm.Value]bool) usage {
	callee, at := call.CalledFunction(), slices.Index(call.Args(), pointer)
	switch {
	case at < 0:
		return isObject
	case callee == 0:
		return isKept
	case !callee.IsDeclaration() && at < len(callee.Params()):
		all := u.follow(callee.Params()[at], seen) &^ mayBeNull
		if all&^isKept == 0 && call.Type().Kind() == llvm.PointerType { // it may hand the pointer back
			all |= u.follow(call, seen)
		}
		return all
	}
	name := callee.Name()
	if callee.IsIntrinsic() {
		name = strings.Split(name, ".")[1]
	}
	rule := u.library[strings.TrimPrefix(strings.TrimPrefix(name, "__isoc99_"), "__isoc23_")]
	switch {
	case at < len(rule) && callee.IsIntrinsic() && call.Operand(2).IsConstant(): // also how a structure is copied
		return map[byte]usage{'b': isKept, 'w': writes}[rule[at]]
	case at < len(rule):
		return map[byte]usage{'b': readsBytes | indexes, 't': readsText, 'w': writes | indexes, 'o': isObject}[rule[at]]
	case callee.IsIntrinsic(), strings.HasPrefix(name, "__ubsan_"):
		return 0
	}
	return isKept
}
