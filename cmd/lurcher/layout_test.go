package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the parts of the product. Each imports only itself and earlier ones.
var layers = []string{
	"runtime", "textfile", "program", "argv", "expr", "store", "finding", "llvm", "compile", "instrument", "reach", "outline", "derive",
	"confine", "execute", "seeds", "project", "change", "directed", "trace", "solve", "mutate", "layout", "feedback", "corpus", "schedule", "concolic", "triage", "stage", "report", "campaign", "cluster",
	"libfuzzer", "debugger", "doctor", "cli", "cmd",
}

// layerOf names the layer of a folder of the module.
func layerOf(folder string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(folder, "internal/"), "/")
	return name
}

func TestImportsFollowTheLayers(t *testing.T) {
	module := os.DirFS("../..")
	files := 0
	check := func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		layer := layerOf(path.Dir(file))
		if entry.Name() == "testdata" || entry.IsDir() && layerOf(file) == "testprog" {
			return fs.SkipDir
		}
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		files++
		rank := slices.Index(layers, layer)
		if rank < 0 {
			t.Errorf("%s: add %q to the layers", file, layer)
			return fs.SkipDir
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), "../../"+file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			folder, ours := strings.CutPrefix(imported, "lurcher/")
			switch {
			case ours && !slices.Contains(layers[:rank+1], layerOf(folder)):
				t.Errorf("%s imports %s, which is not in an earlier layer", file, imported)
			case strings.Contains(imported, "/nats-io/") && layer != "cluster":
				t.Errorf("%s imports %s, which only cluster may", file, imported)
			case imported == "C":
				t.Errorf("%s uses cgo", file)
			}
		}
		return nil
	}
	for _, root := range []string{"runtime", "internal", "cmd"} {
		if err := fs.WalkDir(module, root, check); err != nil {
			t.Fatal(err)
		}
	}
	if files < len(layers) {
		t.Errorf("only %d files were found", files)
	}
}
