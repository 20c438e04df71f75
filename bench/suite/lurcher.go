package suite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

// Checkout returns the root of the checkout that the benchmark was started in.
func Checkout(ctx context.Context) (string, error) {
	root, err := process.Output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "lurcher"))
	if err != nil {
		return "", fmt.Errorf("run bench from Lurcher's checkout: %w", err)
	}
	return strings.TrimSpace(string(root)), nil
}

// Lurcher returns the path of the program under measurement.
func (b *Builder) Lurcher(ctx context.Context) (string, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.LurcherPath == "" {
		checkout, err := Checkout(ctx)
		if err != nil {
			return "", err
		}
		if b.LurcherPath, err = b.buildLurcher(ctx, checkout); err != nil {
			return "", err
		}
	}
	return filepath.Abs(b.LurcherPath)
}

// AtCommit returns a builder whose Lurcher is that of a commit of the checkout.
func (b *Builder) AtCommit(ctx context.Context, commit string) (*Builder, error) {
	checkout, err := Checkout(ctx)
	if err != nil {
		return nil, err
	}
	text, err := process.Output(exec.CommandContext(ctx, "git", "-C", checkout, "rev-parse", "--verify", "--end-of-options", commit+"^{commit}"))
	if err != nil {
		return nil, fmt.Errorf("%q names no commit of this checkout: %w", commit, err)
	}
	hash := strings.TrimSpace(string(text))
	tree := b.Path("commits", hash)
	err = cache.Once(tree, func() error {
		return process.Script(ctx, `git -C "$CHECKOUT" archive -o "$PWD/tree.tar" "$HASH"; tar -xf tree.tar; rm tree.tar`,
			tree, tree+".log", []string{"CHECKOUT=" + checkout, "HASH=" + hash})
	})
	if err != nil {
		return nil, err
	}
	lurcher, err := b.buildLurcher(ctx, tree)
	return &Builder{Folder: b.Folder, LurcherPath: lurcher, AFLPath: b.AFLPath, tree: tree}, err
}

// Bench returns the benchmark program of a builder from AtCommit, which can run that commit's derived programs.
func (b *Builder) Bench(ctx context.Context) (string, error) {
	bench := filepath.Join(b.tree+".bench", "bench")
	return bench, cache.Once(filepath.Dir(bench), func() error {
		_, err := goTool(ctx, b.tree, "build", "-buildvcs=false", "-o", bench, "./bench")
		return err
	})
}

// LurcherDigest names the program under measurement: by its sources if it was
// built here, so that the name is the same on every machine.
func (b *Builder) LurcherDigest(ctx context.Context) (string, error) {
	lurcher, err := b.Lurcher(ctx)
	if err != nil {
		return "", err
	}
	if dir := filepath.Dir(lurcher); filepath.Dir(dir) == b.Path("lurcher") {
		return filepath.Base(dir), nil
	}
	return cache.DigestFile(lurcher)
}

func (b *Builder) buildLurcher(ctx context.Context, tree string) (string, error) {
	digest, err := sourceDigest(ctx, tree)
	if err != nil {
		return "", err
	}
	lurcher := b.Path("lurcher", digest, "lurcher")
	return lurcher, cache.Once(filepath.Dir(lurcher), func() error {
		process.Progress("building Lurcher in %s", tree)
		_, err := goTool(ctx, tree, "build", "-buildvcs=false", "-o", lurcher, "./cmd/lurcher")
		return err
	})
}

// listInputs makes go list print a line for each outside module and each file of ours.
const listInputs = `{{if .Module}}{{if .Module.Main}}
{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .SFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .HFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{else}}{{.Module}}{{end}}{{end}}`

// sourceDigest names all that goes into cmd/lurcher, which docs, tests and benchmarks do not.
func sourceDigest(ctx context.Context, tree string) (string, error) {
	version, err := goTool(ctx, tree, "env", "GOVERSION")
	if err != nil {
		return "", err
	}
	inputs, err := goTool(ctx, tree, "list", "-deps", "-buildvcs=false", "-f", listInputs, "./cmd/lurcher")
	if err != nil {
		return "", err
	}
	parts := []string{version}
	for line := range strings.SplitSeq(inputs, "\n") {
		// Some packages embed all their files, only to notice that they have changed.
		if strings.HasSuffix(line, "_test.go") {
			continue
		}
		name, ours := strings.CutPrefix(line, tree)
		parts = append(parts, name)
		if ours {
			content, err := os.ReadFile(line)
			if err != nil {
				return "", err
			}
			parts = append(parts, string(content))
		}
	}
	return cache.Digest(parts...), nil
}

func goTool(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	text, err := process.Output(cmd)
	return string(text), err
}

// Derived returns the folder of a target's derived programs, so that no timed run pays for them.
func (b *Builder) Derived(ctx context.Context, target Target) (string, error) {
	program, err := b.Program(ctx, target, WithLurcher)
	if err != nil {
		return "", err
	}
	lurcher, err := b.Lurcher(ctx)
	if err != nil {
		return "", err
	}
	dir := program + ".derived"
	build := filepath.Join(dir, target.Name)
	return build, cache.Once(dir, func() error {
		process.Progress("deriving %s", target.Name)
		_, err := process.Output(exec.CommandContext(ctx, lurcher, "build", program, "-o", build))
		return err
	})
}
