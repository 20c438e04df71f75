package suite

import (
	"context"
	"slices"
)

// ScriptEnv fetches and configures a target, and returns what a script needs to build it with
// Lurcher in a way of its own: $SRC, $CONFIGURED, the compilers and their flags.
func (b *Builder) ScriptEnv(ctx context.Context, target Target) ([]string, error) {
	env, err := b.configure(ctx, target.recipe)
	if err != nil {
		return nil, err
	}
	compilers, err := b.Compilers(ctx, target, WithLurcher, "")
	return slices.Concat(env, compilers), err
}
