package instrument

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"lurcher/internal/llvm"
)

const checkCall = "__lurcher_check_call"

// libraryRules names the library functions that branch on their arguments, use them as
// addresses or hand them to the kernel. A rule has a letter for each argument, whose value
// must be defined. So must these bytes, as runtime/uninit/calls.c checks:
//
//	v  none                           -  none, nor need the value be
//	s  a string                       n  a string of at most the next argument's length
//	b  as many as the next argument   w  fwrite's elements
//	c  what strcmp compares           C  what strncmp does       M  what memcmp does
//	h  what strchr scans              H  what memchr does        x  what strstr does
//	i  a number's digits              1  the first               f  a format, and all that it prints
var libraryRules = map[string]string{
	"v": `malloc free _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm exit _exit _Exit close dup fsync sleep usleep alarm raise putchar
		fclose fflush fgetc getc ftell rewind toupper tolower setuid setgid _Znwj _Znaj _ZdlPvj _ZdaPvj`,
	"vv": `calloc realloc aligned_alloc dup2 kill ftruncate ftruncate64 fchmod munmap fcntl fcntl64 ioctl listen shutdown
		_ZNSolsEb _ZNSolsEs _ZNSolsEt _ZNSolsEi _ZNSolsEj _ZNSolsEl _ZNSolsEm _ZNSolsEx _ZNSolsEy _ZNSolsEf _ZNSolsEd
		_ZNSo9_M_insertIbEERSoT_ _ZNSo9_M_insertIlEERSoT_ _ZNSo9_M_insertImEERSoT_ _ZNSo9_M_insertIxEERSoT_
		_ZNSo9_M_insertIyEERSoT_ _ZNSo9_M_insertIdEERSoT_`,
	"vvv":    `read lseek lseek64 fseek fseeko fseeko64 fgets memcpy memmove mprotect socket qsort`,
	"vvvv":   `fread pread pread64 recv`,
	"vvvvvv": `mmap mmap64`,
	"v-v":    `memset`,
	"s": `strlen strdup strrchr puts fputs perror getenv system unlink remove rmdir chdir opendir stat stat64 lstat lstat64
		sscanf __isoc99_sscanf __isoc23_sscanf vprintf __stat64_time64 __lstat64_time64`,
	"sv":   `open open64 creat access mkdir chmod truncate`,
	"ss":   `fopen fopen64 popen rename link symlink strcat`,
	"vs":   `strcpy stpcpy vfprintf vsprintf`,
	"nv":   `strnlen strndup`,
	"vnv":  `strncpy strncat`,
	"vbv":  `write send sendto`,
	"vbvv": `pwrite pwrite64`,
	"wvvv": `fwrite fwrite_unlocked`,
	"cv":   `strcmp strcasecmp strcoll`,
	"Cvv":  `strncmp strncasecmp`,
	"Mvv":  `memcmp bcmp`,
	"hv":   `strchr`,
	"Hvv":  `memchr`,
	"xs":   `strstr`,
	"i": `atoi atol atoll atof strtol strtoul strtoll strtoull strtod strtof
		__isoc23_strtol __isoc23_strtoul __isoc23_strtoll __isoc23_strtoull`,
	"1":   `strspn strcspn strpbrk strtok strtok_r`,
	"f":   `printf`,
	"vf":  `fprintf dprintf sprintf asprintf syslog`,
	"vvf": `snprintf`,
}

// checkLibraryCalls has the runtime check the arguments of each call that has a rule.
func checkLibraryCalls(builder llvm.Builder, module llvm.Module) {
	context := module.Context()
	word, hook := context.Int(64), declareRuntime(module, checkCall)
	texts := map[string]llvm.Value{}
	text := func(content string) llvm.Value {
		if texts[content] == 0 {
			bytes := context.ConstBytes([]byte(content + "\x00"))
			texts[content] = module.AddGlobal("__lurcher_text", bytes.Type())
			texts[content].SetInitializer(bytes)
			texts[content].SetLinkage(llvm.Private)
		}
		return texts[content]
	}
	rules := map[string]string{}
	for rule, names := range libraryRules {
		for _, name := range strings.Fields(names) {
			rules[name] = rule
		}
	}
	for _, function := range module.Functions() {
		name, intrinsic := function.Name(), function.IsIntrinsic()
		if intrinsic { // such as llvm.memcpy.p0.p0.i64
			name = strings.Split(name, ".")[1]
		}
		rule := rules[name]
		if rule == "" || !function.IsDeclaration() {
			continue
		}
		label := demangle.Filter(strings.TrimPrefix(strings.TrimPrefix(name, "__isoc99_"), "__isoc23_"), demangle.NoParams, demangle.NoTemplateParams)
		for _, call := range module.Calls(function.Name()) {
			given := call.Args()
			// Most copies are those of a structure.
			if len(given) < len(rule) || intrinsic && given[2].IsConstant() || !call.Block().Function().HasAttribute(llvm.OnFunction, "sanitize_memory") {
				continue
			}
			if !strings.HasSuffix(rule, "f") {
				given = given[:len(rule)]
			}
			builder.Before(call)
			args := []llvm.Value{text(label), text(rule), llvm.ConstInt(word, uint64(len(given)))}
			for _, arg := range given {
				args = append(args, asWord(builder, module.Layout(), arg))
			}
			types := make([]llvm.Type, len(args))
			for i, arg := range args {
				types[i] = arg.Type()
			}
			builder.CallAs(llvm.FunctionOf(context.Void(), types...), hook, args...)
		}
	}
}

// asWord gives the bits of a scalar, or else zero.
func asWord(builder llvm.Builder, layout llvm.Layout, value llvm.Value) llvm.Value {
	context := value.Type().Context()
	switch value.Type().Kind() {
	case llvm.PointerType:
		return builder.Cast(llvm.PtrToInt, value, context.Int(64))
	case llvm.IntType, llvm.FloatType, llvm.DoubleType:
		return builder.Resize(builder.Cast(llvm.BitCast, value, context.Int(int(layout.Bits(value.Type())))), context.Int(64), false)
	default:
		return llvm.Zero(context.Int(64))
	}
}
