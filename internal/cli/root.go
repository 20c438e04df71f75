// Package cli is the command line: one file for each command, and the flags
// and exit statuses that they share.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"lurcher/internal/report"
)

// The exit statuses, which scripts depend on.
const (
	exitFindings = 1
	exitTrouble  = 2
)

// exitStatus is an error that ends the process with a status and no message,
// because the command has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

var commands []func() *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(command func() *cobra.Command) { commands = append(commands, command) }

// Main runs the command line, with the program's own name first, and returns
// the exit status.
func Main(argv []string) int {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		fmt.Fprintln(os.Stderr, "lurcher: only Linux on x86-64 is supported: run it on such a machine")
		return exitTrouble
	}
	args := argv[1:]
	if name := filepath.Base(argv[0]); name == "lurcher-cc" || name == "lurcher-c++" {
		args = append([]string{strings.TrimPrefix(name, "lurcher-")}, args...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	root := newRootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "lurcher: interrupted")
	default:
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(os.Stderr, "lurcher:", report.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	return exitTrouble
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lurcher",
		Short: "Find bugs in C and C++ programs, and prove each with an input",
		Example: `  CC=lurcher-cc ./configure && make
  lurcher fuzz -i seeds -o out -- ./program @@`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see '%s --help'", err, cmd.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

// addJSONFlag gives a command the --json flag.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the results as JSON")
}

// printJSON writes a command's results to standard output.
func printJSON(cmd *cobra.Command, results any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(results); err != nil {
		return err
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), report.SafeJSON(text.String()))
	return err
}

// splitAtProgram parts a command's own arguments from the program and its
// arguments, which follow "--". Without "--", the first own arguments are the
// command's.
func splitAtProgram(cmd *cobra.Command, args []string, own int) (before, command []string, err error) {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = min(own, len(args))
	}
	switch {
	case dash == len(args):
		return nil, nil, fmt.Errorf("no program to run: use 'lurcher %s'", cmd.Use)
	case dash > own:
		return nil, nil, fmt.Errorf("unexpected argument %q before \"--\": use 'lurcher %s'", args[own], cmd.Use)
	case dash < own:
		return nil, nil, fmt.Errorf("an argument is missing before \"--\": use 'lurcher %s'", cmd.Use)
	}
	return args[:dash], args[dash:], nil
}
