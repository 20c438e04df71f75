// Package projects builds and tests real projects with lurcher cc.
package projects

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/bench/cache"
	"lurcher/bench/debian"
	"lurcher/bench/figure"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

//go:embed testdata/freetype.c
var freetypeHarness string

// project is a real code base, built unpatched in its own way. The scripts run
// in a copy of its source.
type project struct {
	name, source, system string
	// build also leaves an ordinary input of the command in the file "input".
	build, test string
	command     []string
}

var projects = []project{
	{
		name: "zlib", source: "zlib", system: "own configure; static and shared",
		build: "./configure; make; gzip <README >input", test: "make test", command: []string{"./minigzip", "-d"},
	},
	{
		name: "libpng", source: "libpng1.6", system: "autoconf, libtool; shared",
		build: "autoreconf -fi; ./configure --disable-static; make; cp pngnow.png input", test: "make check",
		command: []string{"./pngfix", "@@"},
	},
	{
		name: "libxml2", source: "libxml2", system: "autoconf, libtool; shared",
		build: "./configure --disable-static --disable-maintainer-mode --without-python --without-http --without-ftp\n" +
			"make xmllint testchar testdict testapi; cp example/gjobs.xml input",
		// Debian's source leaves out the data that the other test programs need.
		test: "./testchar; ./testdict; ./testapi -q", command: []string{"./xmllint", "--nonet", "@@"},
	},
	{
		name: "libtiff", source: "tiff", system: "CMake, Ninja; shared",
		build: "cmake -G Ninja -B out -Dtiff-docs=OFF; ninja -j1 -C out; cp test/images/palette-1c-1b.tiff input",
		test:  "ctest --test-dir out", command: []string{"out/tools/tiffinfo", "-D", "@@"},
	},
	{
		name: "sqlite3", source: "sqlite3", system: "autoconf, libtool; amalgamation",
		build: "./configure --disable-shared --disable-readline; make sqlite3 testfixture\n" +
			"echo 'create table t(a); insert into t values(1); select a + 1 from t;' >input",
		test: "./testfixture test/main.test; ./testfixture test/select1.test; ./testfixture test/expr.test\n" +
			"./testfixture test/index.test; ./testfixture test/func.test",
		command: []string{"./sqlite3", "-safe", ":memory:"},
	},
	{
		name: "jsoncpp", source: "libjsoncpp", system: "Meson; shared",
		build: "meson setup out; ninja -j1 -C out; cp test/jsonchecker/pass1.json input", test: "meson test -C out -t 10",
		command: []string{"out/jsontestrunner", "--json-checker", "@@"},
	},
	{
		name: "re2", source: "re2", system: "CMake, Ninja; static, harness",
		// Debian's source leaves out the generated tables.
		build: "make REBUILD_TABLES=1 re2/perl_groups.cc re2/unicode_casefold.cc re2/unicode_groups.cc\n" +
			"cmake -G Ninja -B out; ninja -j1 -C out\n" +
			"$CXX $CXXFLAGS -I. re2/fuzzing/re2_fuzzer.cc out/libre2.a -fsanitize=fuzzer -pthread -o harness\n" +
			"echo '(ab+|c[d-f]*)x and some text to match: abbx' >input",
		// The project's own CI leaves out the same slow tests.
		test: "ctest --test-dir out -E 'dfa|exhaustive|random'", command: []string{"./harness"},
	},
	{
		name: "freetype", source: "freetype", system: "Meson; static, harness",
		build: "meson setup out --default-library=static --auto-features=disabled --wrap-mode=nodownload -Dzlib=disabled; ninja -j1 -C out\n" +
			`$CC $CFLAGS -Iinclude "$HARNESS" out/libfreetype.a -fsanitize=fuzzer -o harness` + "\n" +
			`printf '%s\n' 'STARTFONT 2.1' 'FONT dot' 'SIZE 8 72 72' 'FONTBOUNDINGBOX 8 1 0 0' 'CHARS 1' 'STARTCHAR A' ` +
			`'ENCODING 65' 'SWIDTH 500 0' 'DWIDTH 8 0' 'BBX 8 1 0 0' BITMAP 18 ENDCHAR ENDFONT >input`,
		// Its test suite downloads fonts; this test needs none. Its exit status is inverted.
		test: "$CC $CFLAGS -Wno-implicit-int -Iinclude src/tools/test_trig.c out/libfreetype.a -lm -o test_trig\n" +
			"./test_trig | grep 'test ok'",
		command: []string{"./harness"},
	},
}

// Command is the builds command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "builds [PROJECT...]",
		Short: "Build real projects with lurcher cc, run their tests, derive and trace",
		Long:  "Builds and passed tests are cached. Tests that fail are run again with plain clang, to compare.",
	}
	again := cmd.Flags().Bool("again", false, "rebuild what is cached")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, err := suite.SelectNamed("project", projects, func(p project) string { return p.name }, args)
		if err != nil {
			return err
		}
		table := figure.NewTable("Project", "Build system", "Builds", "Own tests pass", "Symbolic branches traced")
		var failures []error
		for _, p := range chosen {
			if *again {
				if err := os.RemoveAll(b.Path("projects", p.name)); err != nil {
					return err
				}
			}
			cells, err := tryProject(cmd.Context(), b, p)
			if err != nil {
				cells = append(cells, "failed")
				failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			}
			table.Add(slices.Concat([]any{p.name, p.system}, cells)...)
		}
		table.Print(os.Stdout)
		return errors.Join(failures...)
	}
	return cmd
}

// tryProject returns a cell for each stage that succeeded.
func tryProject(ctx context.Context, b *suite.Builder, p project) (cells []any, err error) {
	tree, test, err := buildProject(ctx, b, p, suite.WithLurcher)
	if err != nil {
		return cells, err
	}
	cells = append(cells, "yes")
	verdict := "yes"
	if err := test(); err != nil {
		if verdict, err = compareWithPlain(ctx, b, p, err); err != nil {
			return cells, err
		}
	}
	cells = append(cells, verdict)

	lurcher, err := b.Lurcher(ctx)
	if err != nil {
		return cells, err
	}
	process.Progress("deriving and tracing %s", p.name)
	trace := exec.CommandContext(ctx, lurcher, slices.Concat([]string{"trace", "--json", "input", "--"}, p.command)...)
	trace.Dir = tree
	text, err := process.Output(trace)
	if err != nil {
		return cells, err
	}
	var summary struct{ Branches int }
	if err := json.Unmarshal(text, &summary); err != nil || summary.Branches == 0 {
		return cells, errors.Join(err, fmt.Errorf("the trace has no symbolic branch: %s", text))
	}
	return append(cells, summary.Branches), nil
}

var failedTest = regexp.MustCompile(`(?m)^FAIL: (.*)$`)

// compareWithPlain excuses a failure of the tests if plain clang fails the very same ones.
func compareWithPlain(ctx context.Context, b *suite.Builder, p project, failure error) (string, error) {
	_, test, err := buildProject(ctx, b, p, suite.Plain)
	if err != nil {
		return "", errors.Join(failure, err)
	}
	if err = test(); err == nil {
		return "", fmt.Errorf("the tests pass with plain suite.Clang, but not with lurcher cc: %w", failure)
	}
	var failed [2][]string
	for i, flavour := range []suite.Flavour{suite.WithLurcher, suite.Plain} {
		log, err := os.ReadFile(b.Path("projects", p.name, string(flavour), "tests.log"))
		if err != nil {
			return "", err
		}
		for _, match := range failedTest.FindAllSubmatch(log, -1) {
			failed[i] = append(failed[i], string(match[1]))
		}
	}
	if len(failed[0]) == 0 || !slices.Equal(failed[0], failed[1]) {
		return "", fmt.Errorf("%w\nwith plain clang too: %w", failure, err)
	}
	return "all but " + strings.Join(failed[0], ", ") + ", as with plain clang", nil
}

// buildProject returns the built tree, and a function that runs its tests.
func buildProject(ctx context.Context, b *suite.Builder, p project, flavour suite.Flavour) (tree string, test func() error, err error) {
	source, err := debian.Patched.Fetch(ctx, b.Folder, p.source)
	if err != nil {
		return "", nil, err
	}
	harness := b.Path("projects", "freetype.c")
	if err := cache.Write(harness, []byte(freetypeHarness)); err != nil {
		return "", nil, err
	}
	dir := b.Path("projects", p.name, string(flavour))
	tree = filepath.Join(dir, "tree")
	env, err := b.Compilers(ctx, suite.Target{}, flavour, dir)
	if err != nil {
		return "", nil, err
	}
	// These are ordinary builds, so the fuzzing macro must not change what is tested.
	env = append(env, "CFLAGS=-O2", "CXXFLAGS=-O2", "HARNESS="+harness, "SOURCE="+source)
	err = cache.Once(dir, func() error {
		process.Progress("building %s (%s)", p.name, flavour)
		return process.Script(ctx, `cp -a "$SOURCE" tree; cd tree; `+p.build, dir, filepath.Join(dir, "build.log"), env)
	})
	return tree, func() error {
		return cache.Once(filepath.Join(dir, "tests"), func() error {
			process.Progress("testing %s (%s)", p.name, flavour)
			return process.Script(ctx, p.test, tree, filepath.Join(dir, "tests.log"), env)
		})
	}, err
}
