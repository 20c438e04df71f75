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
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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
	// The handler stays to the end, or a signal at the last moment would replace the exit status.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)

	root := newRootCommand()
	// Cobra's own help command gives status 0 for an unknown topic.
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Run, help.RunE = nil, showHelp
	}
	root.SetArgs(args)
	// A terminal must stay recognisable, and clang must get the descriptor itself.
	results := &checkedWriter{file: os.Stdout}
	if !term.IsTerminal(int(os.Stdout.Fd())) && (len(args) == 0 || args[0] != "cc" && args[0] != "c++") {
		root.SetOut(results)
	}
	err := root.ExecuteContext(ctx)
	if failed := results.failed.Load(); failed != nil {
		err = fmt.Errorf("cannot print the results (%w): send standard output somewhere with room", errors.Unwrap(*failed))
	}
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

// checkedWriter remembers a failed write, so that lost results never end in status 0.
type checkedWriter struct {
	file   *os.File
	failed atomic.Pointer[error]
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if err != nil {
		w.failed.Store(&err)
	}
	return n, err
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lurcher",
		Short: "Find bugs in C and C++ programs, and prove each with an input",
		Example: `  CC=lurcher-cc ./configure && make
  lurcher fuzz -i seeds -o out -- ./program @@`,
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       summariseVersion().String(),
		Args:          cobra.ArbitraryArgs,
		RunE:          showHelp,

		SuggestionsMinimumDistance: 2,
	}
	// The flags of a misspelt command must not hide the misspelling.
	root.Flags().SetInterspersed(false)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see '%s --help'", err, cmd.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

// showHelp prints the help of the command that args name, or else of Lurcher.
func showHelp(cmd *cobra.Command, args []string) error {
	root := cmd.Root()
	topic, rest, err := root.Find(args)
	switch {
	case err != nil:
		return err
	case topic != root || len(rest) == 0:
		topic.InitDefaultHelpFlag()
		return topic.Help()
	}
	if near := root.SuggestionsFor(rest[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q: try %s, or see 'lurcher --help'", rest[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q: see 'lurcher --help'", rest[0])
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
