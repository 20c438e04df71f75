package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// lineTables is all the debug information that a frame has: with variables and types,
// the bitcode of C++ would be several times as large and as slow to read.
const lineTables = "-gline-tables-only"

// WithVariables compiles a unit's source again, to the same code with full debug information.
// bitcode is the frame's, by which it tells whether the source is still the same.
func (u *Unit) WithVariables(ctx context.Context, bitcode []byte) ([]byte, error) {
	at := slices.Index(u.Arguments, lineTables)
	if at < 0 {
		return nil, errors.New("an earlier version of Lurcher compiled it")
	}
	clang, err := u.Clang.Locate()
	if err != nil {
		return nil, err
	}
	run := func(stdin []byte, args ...string) ([]byte, error) {
		cmd := clang.Command(ctx, u.CXXDriver, args...)
		cmd.Dir, cmd.Stdin = u.Dir, bytes.NewReader(stdin)
		return cmd.Output()
	}
	if today, err := run(nil, u.Arguments...); err != nil {
		return nil, errors.New("it no longer compiles in " + u.Dir)
	} else if !bytes.Equal(today, bitcode) {
		return nil, errors.New("it or a header has changed since the build, or it holds the time of day")
	}
	text, err := run(nil, slices.Replace(slices.Clone(u.Arguments), at, at+1, "-g", "-fstandalone-debug", "-S")...)
	if err == nil {
		bitcode, err = run(hoistDeclarations(text), u.wordFlag(), "-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-", "-x", "ir", "-")
	}
	if err != nil {
		return nil, fmt.Errorf("clang failed on it with -g (%w)", err)
	}
	return bitcode, nil
}

// wordFlag keeps clang from giving the unit's text another target.
func (u *Unit) wordFlag() string { return parseArguments(u.Arguments, u.CXXDriver).word().Flag }

var (
	allocation  = regexp.MustCompile(`^\s+(%\S+) = alloca `)
	declaration = regexp.MustCompile(`^\s+#dbg_declare\(ptr (%\S+),`)
)

// hoistDeclarations moves the record of each variable up to its alloca. LLVM's C API
// cannot move such records, so they would be lost with the blocks that the passes join.
func hoistDeclarations(text []byte) []byte {
	var lines [][]byte
	allocas := map[string]int{}
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("define ")) {
			clear(allocas)
		} else if match := allocation.FindSubmatch(line); match != nil {
			allocas[string(match[1])] = len(lines)
		} else if match := declaration.FindSubmatch(line); match != nil {
			if at, ok := allocas[string(match[1])]; ok {
				lines[at] = slices.Concat(lines[at], line)
				continue
			}
		}
		lines = append(lines, line)
	}
	return bytes.Join(lines, nil)
}
