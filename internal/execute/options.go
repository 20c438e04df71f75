package execute

import (
	"math/bits"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// asanOptions hold in every run. The runtime handles signals, and looks for leaks, itself.
var asanOptions = strings.Fields(`detect_leaks=0 allocator_may_return_null=1 detect_odr_violation=0 malloc_context_size=30
	detect_stack_use_after_return=1 print_legend=0 symbolize=0 abort_on_error=1 halt_on_error=1 log_path=stderr color=never
	use_sigaltstack=0 handle_segv=0 handle_sigbus=0 handle_sigfpe=0 handle_sigill=0 handle_sigtrap=0 handle_abort=0`)

// optionVariables are those of the sanitizers. ASan reads the first three, and any of
// them can set the options that all sanitizers share.
var optionVariables = []string{"ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS"}

// stricterOptions are the only ones of the user's that ASan gets, and only with a
// value that makes it see no less than without.
var stricterOptions = map[string]func(value string) bool{
	"alloc_dealloc_mismatch":    isOn,
	"check_printf":              isOn,
	"detect_container_overflow": isOn,
	"new_delete_type_mismatch":  isOn,
	"strict_memcmp":             isOn,
	"strict_string_checks":      isOn,
	"max_free_fill_size":        isBetween(0, 1<<30),
	"max_malloc_fill_size":      isBetween(4096, 1<<30),
	"quarantine_size_mb":        isBetween(256, 1024),
	"redzone": func(value string) bool {
		size, _ := strconv.ParseUint(value, 10, 32) // no number gives 0
		return isBetween(16, 2048)(value) && bits.OnesCount64(size) == 1
	},
}

func isOn(value string) bool { return value == "1" || value == "true" || value == "yes" }

func isBetween(least, most uint64) func(string) bool {
	return func(value string) bool {
		number, err := strconv.ParseUint(value, 10, 32)
		return err == nil && least <= number && number <= most
	}
}

// optionPattern matches one option as the sanitizers split them.
var optionPattern = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^:,\s])+`)

// sortOptions splits the user's sanitizer options into those that ASan gets, and
// the names of those that are set aside.
func sortOptions(target Target) (used, unused []string) {
	for _, setting := range slices.Concat(os.Environ(), target.Env) {
		variable, options, _ := strings.Cut(setting, "=")
		if !slices.Contains(optionVariables, variable) {
			continue
		}
		for _, option := range optionPattern.FindAllString(options, -1) {
			name, value, _ := strings.Cut(option, "=")
			value = strings.Trim(value, `"'`)
			allows := stricterOptions[name]
			switch label := name + " in " + variable; {
			case variable == "ASAN_OPTIONS" && allows != nil && allows(value):
				used = append(used, name+"="+value)
			case name == "suppressions": // Lurcher reads these files itself
			case name == "detect_leaks" && isOn(value):
			case (name == "detect_leaks" || !slices.Contains(asanOptions, name+"="+value)) && !slices.Contains(unused, label):
				unused = append(unused, label)
			}
		}
	}
	return used, unused
}

// unusedOptions names the sanitizer options in the environment and in
// target.Env that have no effect, each as "poison_heap in ASAN_OPTIONS". It gives
// no values, since those of Env may be secret.
func unusedOptions(target Target) []string {
	_, unused := sortOptions(target)
	return unused
}

// sanitizerEnvironment overrides all the sanitizer options that the program would inherit.
func sanitizerEnvironment(target Target, more []string) []string {
	used, _ := sortOptions(target)
	env := []string{optionVariables[0] + "=" + strings.Join(slices.Concat(asanOptions, used, more), ":")}
	for _, variable := range optionVariables[1:] {
		env = append(env, variable+"=")
	}
	return env
}
