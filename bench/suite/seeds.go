package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

// seedScript is the target's own, or else the one that its recipe's targets share.
func (t Target) seedScript() string {
	return cmp.Or(script("seeds/"+t.Wide().Name+".sh"), script("seeds/"+t.recipe.name+".sh"))
}

// Seeds returns a folder of a few small, ordinary inputs of a target.
func (b *Builder) Seeds(ctx context.Context, target Target) (string, error) {
	work := b.Path("seeds", target.Wide().Name+"-"+cache.Digest(target.seedScript()))
	dir := filepath.Join(work, "seeds")
	err := cache.Once(work, func() error {
		if err := b.fetch(ctx, target.recipe, slices.Concat(target.recipe.packages, target.seedPackages)); err != nil {
			return err
		}
		return process.Script(ctx, "mkdir seeds; cd seeds\n"+target.seedScript(), work, filepath.Join(work, "log"),
			[]string{"CC=" + Clang, "SRC=" + b.SourceRoot(target)})
	})
	if err != nil {
		return "", fmt.Errorf("making the seeds of %s: %w", target.Name, err)
	}
	return dir, nil
}

// SeedFiles returns the paths of a target's seeds.
func (b *Builder) SeedFiles(ctx context.Context, target Target) ([]string, error) {
	dir, err := b.Seeds(ctx, target)
	if err != nil {
		return nil, err
	}
	return filepath.Glob(filepath.Join(dir, "*"))
}
