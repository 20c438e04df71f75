package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
)

// targetFlags say how to run the user's program.
type targetFlags struct {
	timeout                  time.Duration
	memoryMiB                int64
	allowNetwork, alwaysFork bool
	env                      []string

	// beside is what OSS-Fuzz's conventions put next to the program; open sets it.
	beside seeds.SideFiles
}

func (f *targetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.DurationVarP(&f.timeout, "timeout", "t", execute.DefaultTimeout, "the longest that one run may take")
	flags.Int64Var(&f.memoryMiB, "memory-limit", execute.DefaultMemoryLimit>>20, "the most memory that one run may use, in `MiB`")
	flags.BoolVar(&f.allowNetwork, "allow-network", false, "let the program use the network")
	flags.BoolVar(&f.alwaysFork, "always-fork", false, "give each run of a program with a main function a process of its own")
	flags.StringArrayVar(&f.env, "env", nil, "set `NAME=VALUE` for the program; may be repeated")
}

// open derives the programs that are needed, showing its progress, and returns
// the way to run them. A flag wins over the program's .options file.
func (f *targetFlags) open(cmd *cobra.Command, command []string, need derive.Programs) (target execute.Target, err error) {
	if f.timeout <= 0 || f.memoryMiB <= 0 || f.memoryMiB > 1<<30 {
		return target, fmt.Errorf("--timeout and --memory-limit must be above zero, such as --timeout 500ms --memory-limit 2048")
	}
	for _, setting := range f.env {
		if strings.IndexByte(setting, '=') < 1 {
			return target, fmt.Errorf("--env %q: use NAME=VALUE", setting)
		}
	}
	if f.beside, err = seeds.Beside(command[0]); err != nil {
		return target, err
	}
	build, err := derive.Derive(cmd.Context(), command[0], derive.Options{
		Need: need, Progress: func(step string) { note(cmd, step) },
	})
	if err != nil {
		return target, err
	}
	if info, err := os.Stat(command[0]); err == nil && info.IsDir() && build.Runtime != program.RuntimeID() {
		return target, fmt.Errorf("%s was exported by another version of lurcher: install that version, or run 'lurcher build' again", command[0])
	}
	target = execute.Target{
		Build: build, Args: command[1:], Timeout: f.timeout, MemoryLimit: f.memoryMiB << 20,
		AllowNetwork: f.allowNetwork, AlwaysFork: f.alwaysFork, Env: append(f.beside.Env, f.env...),
	}
	if f.beside.Timeout > 0 && !cmd.Flags().Changed("timeout") {
		target.Timeout = f.beside.Timeout
	}
	if f.beside.MemoryLimit > 0 && !cmd.Flags().Changed("memory-limit") {
		target.MemoryLimit = f.beside.MemoryLimit
	}
	if len(f.beside.Ignored) > 0 {
		note(cmd, fmt.Sprintf("%s: not used: %s", f.beside.Options, strings.Join(f.beside.Ignored, ", ")))
	}
	if len(build.Uninstrumented) > 0 {
		note(cmd, "not instrumented, so neither covered nor traced: "+strings.Join(build.Uninstrumented, ", "))
	}
	return target, nil
}

// createFolder makes or resumes the campaign folder for a target, and locks it.
func createFolder(dir string, command []string, target execute.Target) (*store.Folder, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return store.Create(dir, store.Campaign{
		Command: command, WorkDir: workDir, BuildID: target.Build.BuildID, Started: time.Now(),
		Timeout: target.Timeout, MemoryLimit: target.MemoryLimit, AllowNetwork: target.AllowNetwork, Env: target.Env,
	})
}

// checkSeeds fails early, before any program is derived, if a seed path is missing.
func checkSeeds(paths []string) error {
	for _, path := range paths {
		if _, err := os.Stat(path); os.IsNotExist(err) {
			return fmt.Errorf("no seeds at %s: give -i a file, a folder or a zip that exists", path)
		} else if err != nil {
			return fmt.Errorf("cannot read the seeds: %w", err)
		}
	}
	return nil
}

// note prints a line of progress.
func note(cmd *cobra.Command, text string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "lurcher:", report.Text(text))
}
