package suite

import (
	"path/filepath"
	"slices"
	"testing"

	"lurcher/bench/cache"
)

func TestEveryTargetHasItsScripts(t *testing.T) {
	for _, target := range slices.Concat(Buggy, Spare, Mended) {
		if script("recipes/"+target.recipe.name+"/build.sh") == "" || target.seedScript() == "" {
			t.Errorf("%s lacks a recipe or seeds", target.Name)
		}
		if !target.Harness() && !slices.Contains(target.Args, "@@") {
			t.Errorf("%s takes no file, so the judge cannot run it", target.Name)
		}
	}
}

func TestAThirdIsSetAsideWithItsPackages(t *testing.T) {
	aside := 0
	for _, target := range Buggy {
		if !target.SetAside {
			continue
		}
		aside++
		for _, other := range slices.Concat(Buggy, Spare, Mended) {
			if !other.SetAside && slices.Contains(other.recipe.packages, target.recipe.packages[0]) {
				t.Errorf("tuning on %s would tune on the code of %s", other.Name, target.Name)
			}
		}
	}
	if aside < len(Buggy)/3 {
		t.Errorf("only %d of %d targets are set aside", aside, len(Buggy))
	}
}

func TestLurcherIsNamedByWhatMakesItsProgram(t *testing.T) {
	digestWith := func(changed string) string {
		tree := t.TempDir()
		for name, text := range map[string]string{
			"go.mod":              "module lurcher\n\ngo 1.26.0\n",
			"cmd/lurcher/main.go": "package main\n\nimport _ \"lurcher/runtime\"\n\nfunc main() {}\n",
			"runtime/embed.go":    "package runtime\n\nimport \"embed\"\n\n//go:embed *\nvar Sources embed.FS\n",
			"runtime/server.c":    "",
			"runtime/a_test.go":   "package runtime\n",
			"bench/main.go":       "package main\n",
			"README.md":           "",
		} {
			if name == changed {
				text += "// changed\n"
			}
			if err := cache.Write(filepath.Join(tree, name), []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		digest, err := sourceDigest(t.Context(), tree)
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	original := digestWith("")
	for file, matters := range map[string]bool{
		"cmd/lurcher/main.go": true, "runtime/server.c": true, "runtime/a_test.go": false, "bench/main.go": false, "README.md": false,
	} {
		if differs := digestWith(file) != original; differs != matters {
			t.Errorf("a change to %s changes the digest: %v", file, differs)
		}
	}
}
