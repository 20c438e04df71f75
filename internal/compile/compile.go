// Package compile stands in for clang. It makes the files that clang would, and
// adds to each a section of frames: the bitcode of its sources, and whatever
// else is needed to link the program again after the build's files are gone.
package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Invocation is one call of the compiler, in the current folder.
type Invocation struct {
	CXX            bool
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Lurcher is the path at which a linked harness first looks for lurcher, if any.
	Lurcher string
}

// compiler is the state of one invocation.
type compiler struct {
	Invocation
	clang  Clang
	args   arguments
	dir    string
	piped  []byte // a source on standard input, which two compilations read
	spares string // a folder for temporary files, made on demand
}

// Run returns clang's exit status. An error is one of Lurcher's own.
func Run(ctx context.Context, call Invocation) (status int, err error) {
	c := &compiler{Invocation: call}
	if c.clang, err = FindClang(); err != nil {
		return 0, err
	}
	if c.dir, err = RealPath("."); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(c.spares)) }()
	var harness bool
	c.args, harness = parseArguments(call.Args, call.CXX).forClang()
	words := append(c.args.macros(), c.args.words()...)
	mode := c.args.mode()
	if mode == noCode {
		return c.runClang(ctx, words)
	}
	if err := errors.Join(c.args.checkTarget(), c.args.checkSanitizers()); err != nil {
		return 0, err
	}
	if harness && mode == linking && !c.args.has("-shared", "-r") {
		if words, err = c.addHarnessMain(ctx, words); err != nil {
			return 0, err
		}
	}
	sources := c.args.sources()
	if slices.ContainsFunc(sources, isPiped) && c.Stdin != nil {
		if c.piped, err = io.ReadAll(c.Stdin); err != nil {
			return 0, err
		}
		c.Stdin = bytes.NewReader(c.piped)
	}

	// The bitcode is made while clang does the user's job.
	sideCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	made := make(chan error, 1)
	frames := make([][]Frame, len(sources))
	go func() {
		var err error
		for i := 0; i < len(sources) && err == nil; i++ {
			frames[i], err = c.framesOf(sideCtx, sources[i])
		}
		made <- err
	}()
	linked := c.args.output("a.out")
	earlier, _ := os.Stat(linked) // nil if there is none
	if status, err = c.runClang(ctx, words); status != 0 || err != nil {
		cancel()
		<-made
		c.explainFailure(ctx)
		return status, err
	}
	if err := <-made; err != nil {
		return 0, err
	}
	if mode == linking {
		// After -Wl,--version and the like, a file of that name is not this link's.
		if unchanged(linked, earlier) {
			return 0, nil
		}
		return 0, attach(linked, append(slices.Concat(frames...), c.recordLink()...))
	}
	for i, source := range sources {
		name := filepath.Base(source.name())
		if err := attach(c.args.output(strings.TrimSuffix(name, filepath.Ext(name))+".o"), frames[i]); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func unchanged(path string, earlier os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && earlier != nil && os.SameFile(now, earlier) && now.Size() == earlier.Size() && now.ModTime().Equal(earlier.ModTime())
}

// attach adds frames to an output. It removes one that it cannot finish, which
// make would otherwise take to be up to date.
func attach(output string, frames []Frame) error {
	if len(frames) == 0 {
		return nil
	}
	if err := appendFrames(output, frames); err != nil {
		return errors.Join(fmt.Errorf("cannot add bitcode to %s: %w", output, err), os.Remove(output))
	}
	return nil
}

func isPiped(source argument) bool { return source.name() == "-" || source.name() == "/dev/stdin" }

// runClang does the user's job, with the user's streams.
func (c *compiler) runClang(ctx context.Context, words []string) (int, error) {
	// A build that needed response files may exceed the kernel's limit without them.
	const longest = 100_000
	if len(strings.Join(words, " ")) > longest {
		var text bytes.Buffer
		for _, word := range words {
			fmt.Fprintf(&text, "\"%s\"\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word))
		}
		path, err := c.writeSpare("arguments", text.Bytes())
		if err != nil {
			return 0, err
		}
		words = []string{"@" + path}
	}
	cmd := c.clang.Command(ctx, c.CXX, words...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	err := cmd.Run()
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exit.ExitCode(), nil
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", c.clang.Path, err)
	}
	return 0, nil
}

// framesOf compiles a source once more, to bitcode if it can and else to machine code.
func (c *compiler) framesOf(ctx context.Context, source argument) ([]Frame, error) {
	if info, err := os.Stat(source.name()); err == nil && info.Mode()&os.ModeNamedPipe != 0 && !isPiped(source) {
		return nil, nil // only one compilation can read it
	}
	job := []string{"-w", "-Qunused-arguments", "-c", "-o", "-", "-x", source.language, "--", source.name()}
	object := &Object{Name: source.name()}
	if strings.HasPrefix(source.language, "c") {
		words := append(c.args.forBitcode(), job...)
		bitcode, err := c.clang.Output(ctx, c.CXX, c.piped, words...)
		if err == nil {
			return []Frame{{Data: bitcode, Unit: &Unit{
				Source: source.name(), Dir: c.dir, Clang: c.clang,
				CXX: strings.HasPrefix(source.language, "c++"), Optimised: c.args.optimises(), Wraps: c.args.wraps(c.clang),
				BorrowsRTTI: c.args.borrowsRTTI(), Arguments: words, CXXDriver: c.CXX,
			}}}, nil
		}
		object.Problem = firstError(err)
	}
	code, err := c.clang.Output(ctx, c.CXX, c.piped, slices.Concat(c.args.aflMacrosAlone(), c.args.forOneSource().words(), job)...)
	if err != nil {
		return nil, fmt.Errorf("cannot compile %s a second time: %w", source.name(), err)
	}
	return []Frame{{Object: object, Data: code}}, nil
}

// firstError picks the telling line of clang's complaints.
func firstError(err error) string {
	for line := range strings.Lines(err.Error()) {
		if strings.Contains(line, "error: ") {
			return strings.TrimSpace(line)
		}
	}
	return err.Error()
}

func (c *compiler) writeSpare(name string, content []byte) (path string, err error) {
	if c.spares == "" {
		if c.spares, err = os.MkdirTemp("", "lurcher-cc-"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(c.spares, name)
	return path, os.WriteFile(path, content, 0o600)
}
