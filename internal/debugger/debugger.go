// Package debugger opens gdb on a finding's input, stopped at the failure.
package debugger

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"lurcher/internal/argv"
	"lurcher/internal/confine"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Session is one finding to look at.
type Session struct {
	Target  execute.Target
	Finding *store.Finding
	// Inputs are the finding's earlier inputs, and then its own.
	Inputs [][]byte
	// Commands are given to gdb at the failure. With Batch it then ends.
	Commands []string
	Batch    bool
	Note     func(string)
}

// Run returns when gdb ends. An *exec.ExitError is gdb's own.
func (s *Session) Run(ctx context.Context) (err error) {
	gdb, err := exec.LookPath("gdb")
	if err != nil {
		return errors.New("gdb is not on PATH: run 'apt-get install gdb'")
	}
	path, checks, err := s.program(ctx)
	if err != nil {
		return err
	}
	temporary, err := confine.Resolve(os.TempDir())
	if err == nil {
		temporary, err = os.MkdirTemp(temporary, "lurcher-debug-")
	}
	if err != nil {
		return fmt.Errorf("cannot make a folder for the input (%w): set TMPDIR to a folder that you can write to", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temporary)) }()
	// The link gives the program its own name, in case it looks.
	link, script := filepath.Join(temporary, "bin", s.Target.Build.Name), filepath.Join(temporary, "commands")
	args, stdin, err := s.placeInputs(temporary)
	if err != nil {
		return err
	}
	stop := s.planStop(checks)
	if err := errors.Join(os.Mkdir(filepath.Dir(link), 0o700), os.Symlink(path, link), os.WriteFile(script, []byte(stop.script(stdin != "")), 0o600)); err != nil {
		return err
	}
	words := []string{"-q", "-x", script}
	if s.Batch {
		words = append(words, "-batch")
	}
	for _, command := range s.Commands {
		words = append(words, "-ex", command)
	}
	cmd := exec.Command(gdb, slices.Concat(words, []string{"--args", link}, args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// gdb quotes the arguments for a Bourne shell.
	cmd.Env = append(stop.env, "SHELL=/bin/sh", stdinVariable+"="+stdin, fmt.Sprint("LURCHER_FILES=", len(s.Inputs)))
	return execute.RunAttended(s.Target, cmd, stop.asanOptions...)
}

// program gives the file to debug, and its checks.
func (s *Session) program(ctx context.Context) (path string, checks []program.Check, err error) {
	build := s.Target.Build
	switch {
	case build.Source == "":
		s.Note("an exported folder has no variables: end the command with -- PROG ARGS to name the program that it was made from")
	case s.Finding.Unsanitized:
		s.Note("this fails only without AddressSanitizer, so gdb gets your own build, which has variables if you gave -g")
		path, err = filepath.Abs(build.Source)
		return path, nil, err
	default:
		// Only the optimiser knows the size of an object from another function.
		wanted := derive.Debugging{Files: sourcesOf(s.Finding), Optimised: s.Finding.Kind == program.ObjectSize}
		if build, err = derive.Debug(ctx, build.Source, wanted, s.Note); err != nil {
			return "", nil, err
		}
	}
	path, err = filepath.Abs(build.Sanitize())
	return path, build.Checks, err
}

// sourcesOf lists the user's files in a finding's stacks.
func sourcesOf(f *store.Finding) (files []string) {
	frames := slices.Concat([]store.Frame{{Position: f.Position}}, f.Stack, f.FaultStack)
	if f.Object != nil {
		frames = slices.Concat(frames, f.Object.Allocated, f.Object.Freed)
	}
	for _, frame := range frames {
		if frame.File != "" && !frame.Library && !slices.Contains(files, frame.File) {
			files = append(files, frame.File)
		}
	}
	return files
}

// placeInputs writes the inputs, and gives the program's arguments and the file for its standard input, if any.
func (s *Session) placeInputs(dir string) (args []string, stdin string, err error) {
	var paths []string
	for i, input := range s.Inputs {
		paths = append(paths, filepath.Join(dir, "input-"+strconv.Itoa(i+1)))
		if err := os.WriteFile(paths[i], argv.File(input), 0o600); err != nil {
			return nil, "", err
		}
	}
	last := len(paths) - 1
	stdin = paths[last]
	for _, arg := range s.Target.Args {
		if strings.Contains(arg, execute.InputMarker) {
			stdin = ""
		}
		args = append(args, strings.ReplaceAll(arg, execute.InputMarker, paths[last]))
	}
	if s.Target.Build.Harness {
		return append(args, paths...), "", nil
	}
	if last > 0 {
		s.Note("this fails only after earlier inputs in the same process, which only a harness can be given here")
	}
	options := argv.Words(s.Inputs[last])
	if at := slices.Index(args, argv.Marker); at >= 0 {
		return slices.Replace(args, at, at+1, options...), stdin, nil
	}
	return append(options, args...), stdin, nil
}
