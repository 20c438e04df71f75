package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Target is one program to measure on.
type Target struct {
	Name string
	// Args follow the program, with @@ for the input. A harness has none: its
	// flavours without a fuzzer take the input as an argument or on standard input.
	Args   []string
	recipe recipe
	// seeds are ordinary files in the source packages; makeSeeds adds others.
	seeds     []string
	makeSeeds seedMaker
}

// Harness reports whether the target defines LLVMFuzzerTestOneInput.
func (t Target) Harness() bool { return len(t.Args) == 0 }

// recipe is a script in recipes/ and the source packages that it reads.
type recipe struct {
	name     string
	packages []string
	// extends names a target whose build, in the same flavour, the script uses.
	extends string
}

var binutils = recipe{name: "binutils", packages: []string{"binutils"}}

// Targets lists every target.
var Targets = []Target{
	{Name: "readelf", Args: []string{"-a", "@@"}, recipe: binutils, makeSeeds: makeObjects},
	{Name: "objdump", Args: []string{"-x", "-d", "@@"}, recipe: binutils, makeSeeds: makeObjects},
	{
		Name: "libpng", recipe: recipe{name: "libpng", packages: []string{"libpng1.6", "zlib"}},
		seeds: []string{
			"libpng1.6/contrib/pngsuite/basn0g08.png", "libpng1.6/contrib/pngsuite/basn3p04.png",
			"libpng1.6/contrib/pngsuite/basn6a08.png",
		},
	},
	{
		Name: "xmllint", Args: []string{"--nonet", "@@"}, recipe: recipe{name: "libxml2", packages: []string{"libxml2"}},
		seeds: []string{"libxml2/doc/examples/test2.xml", "libxml2/doc/examples/test3.xml", "libxml2/example/gjobs.xml"},
	},
	{
		// -e fixes the date, so that the output depends on the input alone.
		Name: "tiff2pdf", Args: []string{"-e", "20200101000000", "@@"}, recipe: recipe{name: "tiff", packages: []string{"tiff"}},
		seeds: []string{
			"tiff/test/images/test_two_ifds.tif", "tiff/test/images/miniswhite-1c-1b.tiff",
			"tiff/test/images/palette-1c-1b.tiff",
		},
	},
	{
		Name: "djpeg", Args: []string{"@@"}, recipe: recipe{name: "libjpeg", packages: []string{"libjpeg-turbo"}},
		makeSeeds: makeThumbnails,
	},
	{
		Name: "tcpdump", Args: []string{"-n", "-r", "@@"}, recipe: recipe{name: "tcpdump", packages: []string{"tcpdump", "libpcap"}},
		seeds: []string{"tcpdump/tests/dns_udp.pcap", "tcpdump/tests/dns_tcp.pcap", "tcpdump/tests/icmpv6.pcap"},
	},
	{
		Name: "jsoncpp", recipe: recipe{name: "jsoncpp", packages: []string{"libjsoncpp"}},
		seeds: []string{
			"libjsoncpp/test/data/legacy_test_complex_01.json", "libjsoncpp/test/jsonchecker/pass1.json",
			"libjsoncpp/test/jsonchecker/pass3.json",
		},
	},
}

// SelectTargets returns the named targets, or all when there are no names.
func SelectTargets(names []string) ([]Target, error) {
	return selectNamed("target", Targets, func(t Target) string { return t.Name }, names)
}

// addTargetsFlag gives a command the flag whose value SelectTargets takes.
func addTargetsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringSliceP("targets", "t", nil, "targets, with commas between (default: all)")
}

func selectNamed[T any](what string, all []T, nameOf func(T) string, names []string) ([]T, error) {
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, item := range all {
		known = append(known, nameOf(item))
	}
	var chosen []T
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
