package cli

import (
	"errors"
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
	allowWrites              writableFolders

	// beside is what OSS-Fuzz's conventions put next to the program; open sets it.
	beside seeds.SideFiles
	// said holds the warnings that have been given, if open is to serve several programs.
	said map[string]bool
}

// withUnit is a duration flag that refuses a bare number: AFL++ reads one as
// milliseconds, and libFuzzer as seconds.
type withUnit time.Duration

func (d *withUnit) String() string { return time.Duration(*d).String() }
func (d *withUnit) Type() string   { return "duration" }

func (d *withUnit) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("use a time with its unit, such as 500ms or 2s")
	}
	*d = withUnit(value)
	return nil
}

func (f *targetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.timeout = execute.DefaultTimeout
	flags.VarP((*withUnit)(&f.timeout), "timeout", "t", "the longest that one run may take")
	flags.Int64Var(&f.memoryMiB, "memory-limit", execute.DefaultMemoryLimit>>20, "the most memory that one run may use, in `MiB`")
	flags.BoolVar(&f.allowNetwork, "allow-network", false, "let the program use the network")
	f.allowWrites.add(cmd)
	flags.BoolVar(&f.alwaysFork, "always-fork", false, "give each run of a program with a main function a process of its own")
	addEnvFlag(cmd, &f.env)
}

func (f *targetFlags) check() error {
	if f.timeout <= 0 || f.memoryMiB <= 0 || f.memoryMiB > 1<<30 {
		return errors.New("--timeout and --memory-limit must be above zero, such as --timeout 500ms --memory-limit 2048")
	}
	return checkEnv(f.env)
}

// override puts the flags that were given in place of a campaign's saved settings.
func (f *targetFlags) override(cmd *cobra.Command, target *execute.Target) {
	if cmd.Flags().Changed("timeout") {
		target.Timeout = f.timeout
	}
	if cmd.Flags().Changed("memory-limit") {
		target.MemoryLimit = f.memoryMiB << 20
	}
	if cmd.Flags().Changed("allow-network") {
		target.AllowNetwork = f.allowNetwork
	}
	target.AlwaysFork = f.alwaysFork
}

// open derives the programs that are needed, showing its progress, and returns
// the way to run them. A flag wins over the program's .options file.
func (f *targetFlags) open(cmd *cobra.Command, command []string, need derive.Programs) (target execute.Target, err error) {
	if err := f.check(); err != nil {
		return target, err
	}
	if err := refuseLibrary(cmd, command[0]); err != nil {
		return target, err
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
		AllowNetwork: f.allowNetwork, AllowWrites: f.allowWrites, AlwaysFork: f.alwaysFork, Env: append(f.beside.Env, f.env...),
	}
	if err := target.CheckOptions(); err != nil {
		return target, err
	}
	if f.beside.Timeout > 0 && !cmd.Flags().Changed("timeout") {
		target.Timeout = f.beside.Timeout
	}
	if f.beside.MemoryLimit > 0 && !cmd.Flags().Changed("memory-limit") {
		target.MemoryLimit = f.beside.MemoryLimit
	}
	for _, warning := range f.beside.Warnings {
		note(cmd, warning)
	}
	if len(f.beside.Ignored) > 0 {
		note(cmd, fmt.Sprintf("%s: not used: %s", f.beside.Options, strings.Join(f.beside.Ignored, ", ")))
	}
	if len(build.Uninstrumented) > 0 {
		note(cmd, "not instrumented, so neither covered nor traced: "+strings.Join(build.Uninstrumented, ", "))
	}
	for _, text := range execute.Notes(target) {
		if !f.said[text] {
			note(cmd, text)
		}
		if f.said != nil {
			f.said[text] = true
		}
	}
	return target, nil
}

// createFolder makes or resumes the campaign folder for a target, and locks it.
func (f *targetFlags) createFolder(cmd *cobra.Command, dir string, command []string, target *execute.Target) (*store.Folder, error) {
	env, err := f.resumeEnv(cmd, dir, target)
	if err != nil {
		return nil, err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return store.Create(dir, store.Campaign{
		Command: command, WorkDir: workDir, BuildID: target.Build.BuildID, Started: time.Now(),
		Timeout: target.Timeout, MemoryLimit: target.MemoryLimit, AllowNetwork: target.AllowNetwork, AllowWrites: target.AllowWrites, Env: env,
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

// needInputs fails if the paths hold nothing to work on, which would else pass for a clean result.
func needInputs(paths []string) error {
	if err := checkSeeds(paths); err != nil {
		return err
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return nil // a pipe can be read only once
		}
	}
	found := errors.New("found an input")
	summary, err := seeds.Walk(paths, func(string, []byte) error { return found })
	switch {
	case errors.Is(err, found):
		return nil
	case err != nil:
		return err
	case summary.Skipped() != "":
		return fmt.Errorf("no usable inputs in %s (%s): name a folder that holds some", strings.Join(paths, ", "), summary.Skipped())
	}
	return fmt.Errorf("no inputs in %s: name a folder that holds some", strings.Join(paths, ", "))
}

// note prints a line of progress.
func note(cmd *cobra.Command, text string) {
	fmt.Fprintln(cmd.ErrOrStderr(), "lurcher:", report.Text(text))
}
