package compile

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"lurcher/runtime"
)

// addHarnessMain links a main function in place of libFuzzer's. It comes first,
// so that it can pull the harness out of an archive.
func (c *compiler) addHarnessMain(ctx context.Context, words []string) ([]string, error) {
	source, err := standaloneSource(c.Lurcher)
	if err != nil {
		return nil, err
	}
	code, err := c.clang.Output(ctx, false, source, c.args.word().Flag, "-D_FILE_OFFSET_BITS=64", "-w", "-fPIC", "-c", "-o", "-", "-x", "c", "-")
	if err != nil {
		return nil, err
	}
	path, err := c.writeSpare("main.o", code)
	// Builds rely on libFuzzer to bring these libraries.
	libraries := []string{"-Wl,--push-state,--as-needed,-lstdc++,-lm,-lpthread,-lrt,-ldl,--pop-state"}
	return slices.Concat([]string{path}, words, libraries), err
}

// standaloneSource joins the files of runtime/standalone, so that a link starts clang once more only.
func standaloneSource(lurcher string) ([]byte, error) {
	const header = "standalone/standalone.h"
	var literal strings.Builder
	for _, char := range []byte(lurcher) {
		fmt.Fprintf(&literal, `\%03o`, char)
	}
	source := fmt.Appendf(nil, "#define LURCHER_PATH \"%s\"\n", &literal)
	files, err := fs.Glob(runtime.Sources, "standalone/*.c")
	for _, name := range append([]string{header}, files...) {
		text, err := runtime.Sources.ReadFile(name)
		if err != nil {
			return nil, err
		}
		source = append(source, strings.Replace(string(text), `#include "`+header+`"`, "", 1)...)
	}
	return source, err
}
