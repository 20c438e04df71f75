package suite

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/bench/cache"
	"lurcher/bench/debian"
	"lurcher/bench/process"
)

// AFLTools returns the folder of afl-fuzz and afl-clang-fast, built for our clang.
func (b *Builder) AFLTools(ctx context.Context) (string, error) {
	if b.AFLPath != "" {
		return b.AFLPath, nil
	}
	dir := b.Path("aflplusplus")
	return dir, cache.Once(dir, func() error {
		source, err := debian.Tools.Fetch(ctx, b.Folder, "aflplusplus")
		if err != nil {
			return err
		}
		process.Progress("building AFL++")
		return process.Script(ctx, script("recipes/aflplusplus/build.sh"), dir, filepath.Join(dir, "build.log"), []string{"SOURCE=" + source})
	})
}

// AFLDictionary returns the file of the tokens that afl-cc collected for a
// program of the AFL flavour. A build also compiles configure's tests and other
// programs, whose words would only dilute the choice, so a word must occur in this one.
func AFLDictionary(program string) (string, error) {
	collected, err := os.ReadFile(filepath.Join(filepath.Dir(program), aflTokens))
	if err != nil {
		return "", err
	}
	code, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	lines := slices.Compact(slices.Sorted(strings.Lines(string(collected))))
	lines = slices.DeleteFunc(lines, func(line string) bool {
		word := strings.Trim(line, "\"\n")
		return !strings.Contains(word, `\`) && !bytes.Contains(code, []byte(word))
	})
	return program + ".dict", cache.Write(program+".dict", []byte(strings.Join(lines, "")))
}
