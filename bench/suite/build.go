package suite

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

var (
	//go:embed recipes seeds
	scripts embed.FS
	//go:embed recipes/harness_main.c
	harnessMain string
)

// Builder makes programs and seeds in the cache. It is safe for concurrent use.
type Builder struct {
	cache.Folder
	// LurcherPath, if set, stands in for a build of the checkout.
	LurcherPath string
	// AFLPath, if set, is a folder with afl-fuzz and afl-clang-fast that stands in for a build of AFL++.
	AFLPath string

	tree  string     // the sources of a commit
	mutex sync.Mutex // guards LurcherPath
}

// digest names the content of a recipe's folder.
func (r recipe) digest() string {
	var parts []string
	files, _ := fs.Glob(scripts, path.Join("recipes", r.name, "*")) // the pattern is well formed
	for _, file := range files {
		parts = append(parts, file, script(file))
	}
	return cache.Digest(parts...)
}

// script returns an embedded file, or nothing if there is none.
func script(name string) string {
	text, _ := scripts.ReadFile(name)
	return string(text)
}

// Digest changes with the target's recipe, arguments or seeds, or its flags in the given flavours.
func (t Target) Digest(flavours ...Flavour) string {
	parts := []string{t.recipe.digest(), strings.Join(t.Args, " "), t.seedScript()}
	for _, flavour := range flavours {
		parts = append(parts, flavour.flags(t))
	}
	return cache.Digest(parts...)
}

// SourceRoot is the folder under which the target's own source files lie.
func (b *Builder) SourceRoot(target Target) string {
	if len(target.recipe.packages) == 0 {
		return b.recipeFolder(target.recipe)
	}
	return target.recipe.tree.Root(b.Folder)
}

func (b *Builder) recipeFolder(r recipe) string { return b.Path("recipes", r.name+"-"+r.digest()) }

// Program returns the path of a target in one flavour.
func (b *Builder) Program(ctx context.Context, target Target, flavour Flavour) (string, error) {
	version := []string{target.recipe.digest(), flavour.flags(target)}
	if flavour == WithLurcher {
		lurcher, err := b.Lurcher(ctx)
		if err != nil {
			return "", err
		}
		digest, err := cache.DigestFile(lurcher)
		if err != nil {
			return "", err
		}
		version = append(version, digest)
	}
	out := b.Path("bin", string(flavour), target.recipe.name+"-"+cache.Digest(version...))
	if err := cache.Once(out, func() error { return b.build(ctx, target, flavour, out) }); err != nil {
		return "", fmt.Errorf("building %s (%s): %w", target.Name, flavour, err)
	}
	return filepath.Join(out, target.Wide().Name), nil
}

// build runs a recipe's build.sh, which puts its programs in $OUT.
func (b *Builder) build(ctx context.Context, target Target, flavour Flavour, out string) error {
	r := target.recipe
	env, err := b.configure(ctx, r)
	if err != nil {
		return err
	}
	compilers, err := b.Compilers(ctx, target, flavour, out)
	if err != nil {
		return err
	}
	// Every version of Lurcher builds in the same folder. Its path is in the
	// bitcode, and equal bitcode need not be derived again.
	work := b.Path("build", string(flavour), r.folder())
	env = slices.Concat(env, compilers, []string{"OUT=" + out, "WORK=" + work, "PLAIN_WORK=" + b.Path("build", string(Plain), r.folder())})
	return cache.Locked(work, func() error {
		process.Progress("building %s (%s)", r.folder(), flavour)
		if err := cache.EmptyFolder(work); err != nil {
			return err
		}
		return process.Script(ctx, script(path.Join("recipes", r.name, "build.sh")), work, filepath.Join(work, "build.log"), env)
	})
}

// configure fetches a recipe's sources and runs its configure.sh, if it has one,
// once for all flavours. It returns the variables that tell a script where things are.
func (b *Builder) configure(ctx context.Context, r recipe) ([]string, error) {
	if err := b.fetch(ctx, r, r.packages); err != nil {
		return nil, err
	}
	files, site := b.recipeFolder(r), b.Path("recipes", "config.site")
	text := script(path.Join("recipes", r.name, "configure.sh"))
	configured := b.Path("configured", r.folder()+"-"+cache.Digest(text))
	env := []string{"SRC=" + r.tree.Root(b.Folder), "RECIPE=" + files, "CONFIGURED=" + configured}
	err := cache.Once(files, func() error {
		folder, err := fs.Sub(scripts, path.Join("recipes", r.name))
		if err != nil {
			return err
		}
		return os.CopyFS(files, folder)
	})
	if err != nil {
		return nil, err
	}
	if err := cache.Write(site, []byte(script("recipes/config.site"))); err != nil {
		return nil, err
	}
	return append(env, "CONFIG_SITE="+site), cache.Once(configured, func() error {
		return process.Script(ctx, text, configured, filepath.Join(configured, "log"), append(env, "CC="+r.withWordFlags(Clang), "CXX="+r.withWordFlags(clangxx)))
	})
}

func (b *Builder) fetch(ctx context.Context, r recipe, packages []string) error {
	for _, name := range packages {
		if _, err := r.tree.Fetch(ctx, b.Folder, name); err != nil {
			return err
		}
	}
	return nil
}

// CompileHelper compiles C source text without instrumentation, and returns the product's path.
func (b *Builder) CompileHelper(ctx context.Context, source string, flags ...string) (string, error) {
	dir := b.Path("helpers", cache.Digest(source, strings.Join(flags, " ")))
	// Compiler drivers take a file with this suffix to the linker, whatever it holds.
	product := filepath.Join(dir, "helper.o")
	return product, cache.Once(dir, func() error {
		cmd := exec.CommandContext(ctx, Clang, append(flags, "-O2", "-fPIC", "-Wall", "-Wextra", "-Werror", "-xc", "-", "-o", product)...)
		cmd.Stdin = strings.NewReader(source)
		_, err := process.Output(cmd)
		return err
	})
}
