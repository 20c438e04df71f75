// Package suite holds the real programs that the benchmarks run on, and builds them.
package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lurcher/bench/debian"
)

// Target is one program to measure on. A script in seeds/ makes its seeds.
type Target struct {
	Name string
	// Args follow the program, with @@ for the input. A harness has none: its
	// flavours without a fuzzer take the input as an argument or on standard input.
	Args []string
	// OptionArgs take the place of Args for a side that chooses the options.
	OptionArgs []string
	// SetAside targets are never used for tuning, and share no package with one that is.
	SetAside bool
	// UsesLibstdcxx rules out MSan, which gives false reports on memory that an
	// uninstrumented library wrote.
	UsesLibstdcxx bool

	recipe recipe
	// seedPackages are read by the seeds' script, beside those of the recipe.
	seedPackages []string
}

// Harness reports whether the target defines LLVMFuzzerTestOneInput.
func (t Target) Harness() bool { return len(t.Args) == 0 }

// recipe is a folder in recipes/, and the source packages that its scripts read.
type recipe struct {
	name     string
	tree     debian.Tree
	packages []string
	narrow   bool // built with -m32
}

func upstream(name string) recipe {
	return recipe{name: name, tree: debian.Upstream, packages: []string{name}}
}

func patched(name string, packages ...string) recipe {
	return recipe{name: name, tree: debian.Patched, packages: packages}
}

var tiffTools = recipe{name: "tifftools", tree: debian.Upstream, packages: []string{"tiff"}}

var optionsAndFile = []string{"@options", "@@"}

// Buggy lists old releases with real bugs, which fuzzers race on.
var Buggy = []Target{
	{Name: "tiffcrop", Args: strings.Fields("-i -E left -z 1,1,32,32:33,33,64,64 @@ out.tif"), OptionArgs: strings.Fields("@options @@ out.tif"), recipe: tiffTools},
	{Name: "catdoc", Args: []string{"@@"}, OptionArgs: optionsAndFile, recipe: upstream("catdoc"), seedPackages: []string{"antiword"}},
	{Name: "xls2csv", Args: []string{"@@"}, OptionArgs: optionsAndFile, recipe: upstream("catdoc")},
	{Name: "mp3gain", Args: strings.Fields("-s c @@"), OptionArgs: optionsAndFile, recipe: upstream("mp3gain")},
	{Name: "audiofile", recipe: upstream("audiofile"), UsesLibstdcxx: true},
	{Name: "libmodplug", recipe: upstream("libmodplug")},
	{Name: "cjson", recipe: upstream("cjson")},

	{Name: "antiword", Args: []string{"@@"}, recipe: upstream("antiword"), SetAside: true},
	// This driver hands no embedded picture to another program.
	{Name: "fig2dev", Args: strings.Fields("-L pict2e @@"), recipe: upstream("fig2dev"), SetAside: true},
	{Name: "dwarfdump", Args: strings.Fields("-a @@"), recipe: upstream("dwarfutils"), SetAside: true},
}

// Spare lists old releases in which no side has found a bug yet. They race only when named.
var Spare = []Target{
	{Name: "tiffcp", Args: strings.Fields("-i @@ out.tif"), recipe: tiffTools},
	{Name: "libde265", recipe: upstream("libde265"), SetAside: true, UsesLibstdcxx: true},
}

// Mended lists well-fuzzed programs with Debian's fixes, for measuring speed and cost.
var Mended = []Target{
	{Name: "readelf", Args: strings.Fields("-a @@"), recipe: patched("binutils", "binutils")},
	{Name: "objdump", Args: strings.Fields("-x -d @@"), recipe: patched("binutils", "binutils")},
	{Name: "libpng", recipe: patched("libpng", "libpng1.6", "zlib")},
	{Name: "xmllint", Args: strings.Fields("--nonet @@"), recipe: patched("libxml2", "libxml2")},
	// -e fixes the date, so that the output depends on the input alone.
	{Name: "tiff2pdf", Args: strings.Fields("-e 20200101000000 @@"), recipe: patched("tiff", "tiff")},
	{Name: "djpeg", Args: []string{"@@"}, recipe: patched("libjpeg", "libjpeg-turbo")},
	{Name: "tcpdump", Args: strings.Fields("-n -r @@"), recipe: patched("tcpdump", "tcpdump", "libpcap")},
	{Name: "jsoncpp", recipe: patched("jsoncpp", "libjsoncpp"), UsesLibstdcxx: true},
}

// Sound lists further well-fuzzed libraries, in which a finding is likely to be false.
var Sound = []Target{
	{Name: "zlib", recipe: patched("zlib", "zlib")},
	{Name: "sqlite", recipe: patched("sqlite", "sqlite3")},
	{Name: "re2", recipe: patched("re2", "re2"), UsesLibstdcxx: true},
}

// SelfTest is a harness of our own with one fault of each kind. It needs no download.
var SelfTest = Target{Name: "selftest", recipe: recipe{name: "selftest"}}

// Select returns the named targets, or the defaults when there are no names.
func Select(names []string, defaults []Target) ([]Target, error) {
	if len(names) == 0 {
		return defaults, nil
	}
	return SelectNamed("target", slices.Concat(Buggy, Spare, Mended, Sound, Narrow(), []Target{SelfTest}), func(t Target) string { return t.Name }, names)
}

// AddTargetsFlag gives a command the flag whose value Select takes.
func AddTargetsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSliceP("targets", "t", nil, "targets, with commas between (default: all that suit the command)")
}

// SelectNamed returns the named items, or all when there are no names.
func SelectNamed[T any](what string, all []T, nameOf func(T) string, names []string) ([]T, error) {
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, item := range all {
		known = append(known, nameOf(item))
	}
	var chosen []T
	for n, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
		if slices.Contains(names[:n], name) {
			return nil, fmt.Errorf("the %s %q is named twice", what, name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
