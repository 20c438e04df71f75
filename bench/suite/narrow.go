package suite

import (
	"slices"
	"strings"
)

// narrowSuffix ends the name of a target's 32-bit build, and of its recipe's folders.
const narrowSuffix = "-32"

// Narrow lists the 32-bit builds of the tuning targets that need no other library. They race only when named.
func Narrow() (targets []Target) {
	for _, t := range append(slices.Clone(Buggy), SelfTest) {
		if !t.SetAside && t.Name != "mp3gain" {
			t.Name, t.recipe.narrow = t.Name+narrowSuffix, true
			targets = append(targets, t)
		}
	}
	return targets
}

// Wide is the 64-bit build of a target, which may be the target itself.
func (t Target) Wide() Target {
	t.Name, t.recipe.narrow = strings.TrimSuffix(t.Name, narrowSuffix), false
	return t
}

// IsNarrow reports whether the target is built with -m32.
func (t Target) IsNarrow() bool { return t.recipe.narrow }

// WordFlags choose the target's word size, for its own code and for helpers that it loads.
func (t Target) WordFlags() []string { return t.recipe.wordFlags() }

func (r recipe) wordFlags() []string {
	if r.narrow {
		return []string{"-m32"}
	}
	return nil
}

// withWordFlags adds them to a command, or to other flags.
func (r recipe) withWordFlags(text string) string {
	return strings.Join(append([]string{text}, r.wordFlags()...), " ")
}

// folder names what is configured and built, which the word sizes cannot share.
func (r recipe) folder() string {
	if r.narrow {
		return r.name + narrowSuffix
	}
	return r.name
}
