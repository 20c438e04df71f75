package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

// withSavedOptions gives a file the options that it is saved with, if the target has a place for them.
func withSavedOptions(cmd *cobra.Command, target execute.Target, path string, file []byte) ([]byte, error) {
	lists, err := store.SavedOptions(path, file)
	words := slices.MaxFunc(lists, func(a, b []string) int { return len(a) - len(b) })
	switch {
	case !target.HasOptions() && len(words) > 0:
		note(cmd, fmt.Sprintf("%s is saved with the options %s, which only @options would use", path, report.ShellCommand(words...)))
		fallthrough
	case !target.HasOptions():
		return file, nil
	case err != nil:
		return nil, err
	case len(words) == 0:
		note(cmd, fmt.Sprintf("%s is saved with no options, so @options stands for none", path))
	case len(lists) > 1:
		note(cmd, fmt.Sprintf("%s is saved with %d lists of options: using %s", path, len(lists), report.ShellCommand(words...)))
	}
	return target.Tidy(argv.Join(file, words)), nil
}

// saveOptions puts an input's options beside its file, in place of those of an earlier result.
func saveOptions(target execute.Target, path string, words []string) (err error) {
	if info, statErr := os.Lstat(path); !target.HasOptions() || statErr != nil || !info.Mode().IsRegular() {
		return nil // a pipe has no folder, and the options are printed too
	}
	if len(words) > 0 {
		err = os.WriteFile(path+store.OptionsSuffix, store.EncodeOptions(words), 0o666)
	} else if err = os.Remove(path + store.OptionsSuffix); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return err
}
