package execute

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lurcher/internal/argv"
	"lurcher/internal/confine"
)

// HasOptions reports whether each input brings options of its own.
func (t Target) HasOptions() bool { return slices.Contains(t.Args, argv.Marker) }

// Tidy gives an input as this target runs it: without its options, if they have no place or no room.
func (t Target) Tidy(input []byte) []byte {
	if tidy := argv.Tidy(input); len(tidy) <= MaxInput && t.HasOptions() {
		return tidy
	}
	return argv.File(input)
}

// arguments returns the program's arguments, and the variable that tells its runtime where the options go.
func (t Target) arguments(input string) (args []string, variable string) {
	// All the programs go by the user's name for it, in case they look.
	args = []string{t.Build.Name}
	for _, arg := range t.Args {
		if arg != argv.Marker {
			args = append(args, strings.ReplaceAll(arg, InputMarker, input))
		}
	}
	return args, fmt.Sprint("LURCHER_OPTIONS_AT=", slices.Index(t.Args, argv.Marker)+1)
}

// CheckOptions refuses a use of @options that cannot work, or is not safe on this machine.
func (t Target) CheckOptions() error {
	at := slices.Index(t.Args, argv.Marker)
	if part := slices.IndexFunc(t.Args, func(arg string) bool { return strings.HasSuffix(arg, "="+argv.Marker) }); part >= 0 {
		return fmt.Errorf("%s: @options stands for whole options, so give it as an argument of its own", t.Args[part])
	}
	switch {
	case at < 0:
		return nil
	case slices.Contains(t.Args[at+1:], argv.Marker):
		return errors.New("@options is given twice: it stands for any number of options, so keep one")
	case t.Build.Harness:
		return fmt.Errorf("%s is a harness, which takes no options: leave @options out", t.Build.Name)
	case len(t.Build.CommandLine.Options) == 0:
		return fmt.Errorf("no options were found in %s: leave @options out, or build the code that reads them with lurcher cc", t.Build.Name)
	case slices.Contains(t.Args[:at], "--"):
		return errors.New("@options follows the program's --, after which nothing is an option: put it before that")
	}
	return FindProtection(t.Dir).checkOptions(t.AllowNetwork)
}

// checkOptions asks for more than a fixed command needs: the user has not seen these options,
// and one of them may delete files, or send to a host or a process that its value names.
func (p Protection) checkOptions(allowNetwork bool) error {
	switch {
	case p.Files == confine.CopyOnly:
		return fmt.Errorf("@options could make the program change your files, which are not protected here, since %w: "+
			"give the options yourself, or use a machine on which 'lurcher doctor' finds a protection", p.NoOverlay)
	case p.NoNetworkNamespace != nil && !allowNetwork:
		return fmt.Errorf("@options could make the program reach the network or your other processes, since %w: "+
			"add --allow-network where that does no harm, as in a container without a network", p.NoNetworkNamespace)
	}
	return nil
}
