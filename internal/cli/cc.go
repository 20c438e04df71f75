package cli

import (
	"os"

	"github.com/spf13/cobra"

	"lurcher/internal/compile"
)

func init() {
	register(func() *cobra.Command {
		return newCompilerCommand("cc", "clang", "  CC=lurcher-cc ./configure && make\n  lurcher cc -fsanitize=fuzzer harness.c -o harness")
	})
	register(func() *cobra.Command {
		return newCompilerCommand("c++", "clang++", "  CC=lurcher-cc CXX=lurcher-c++ cmake -B build && cmake --build build")
	})
}

func newCompilerCommand(name, clang, example string) *cobra.Command {
	return &cobra.Command{
		Use:   name + " [" + clang + "'s arguments]",
		Short: "Stand in for " + clang + " (also as lurcher-" + name + ")",
		Long: "Makes the files that " + clang + " would, and adds to them the bitcode that Lurcher needs.\n" +
			"Set " + compile.ClangVariable + " to choose among several clangs.",
		Example:               example,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			self, _ := os.Executable() // without it, a harness looks on PATH
			status, err := compile.Run(cmd.Context(), compile.Invocation{
				CXX: name == "c++", Args: args, Lurcher: self,
				Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			})
			if err == nil && status != 0 {
				return exitStatus(status)
			}
			return err
		},
	}
}
