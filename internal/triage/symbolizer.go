package triage

import (
	"bufio"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// symbolizerIdle is how long llvm-symbolizer, which is large, waits for another question.
const symbolizerIdle = 3 * time.Second

// symbolizer keeps one llvm-symbolizer running, since it takes far longer to
// read a program's debug information than to answer, and remembers its answers.
type symbolizer struct {
	path    string
	known   sync.Map // execute.Frame -> []store.Frame
	modules sync.Map // the paths that have been asked about

	mu      sync.Mutex
	process *exec.Cmd // nil until the first question
	in      io.WriteCloser
	out     *bufio.Reader
	idle    *time.Timer
	// intercepted holds, by module, the names of the functions that ASan stands in for.
	intercepted map[string]map[string]bool
}

type symbol struct {
	FunctionName, FileName  string
	Line, Column, StartLine int
}

// frames gives the functions at an address, the innermost inlined one first.
// The caller must not change them.
func (s *symbolizer) frames(address execute.Frame) ([]store.Frame, error) {
	if frames, ok := s.known.Load(address); ok {
		return frames.([]store.Frame), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	symbols, err := s.ask(address)
	if err != nil {
		// The process may have been killed for its memory; a new one gets one try.
		s.stopLocked()
		if symbols, err = s.ask(address); err != nil {
			return nil, fmt.Errorf("%s does not answer (%w): run lurcher doctor", s.path, err)
		}
	}
	if len(symbols) == 0 {
		symbols = []symbol{{}}
	}
	frames := make([]store.Frame, len(symbols))
	for i, symbol := range symbols {
		if symbol.Line == 0 && s.intercepts(address.Module, symbol.FunctionName) {
			symbol.FunctionName = interceptorPrefix + symbol.FunctionName
		}
		frames[i] = newFrame(address, symbol)
		frames[i].Inlined = i < len(symbols)-1
	}
	s.modules.Store(address.Module, true)
	s.known.Store(address, frames)
	return frames, nil
}

const interceptorPrefix = "__interceptor_"

// intercepts tells one of ASan's stand-ins by its other name, which is the one that clang 16's stacks show.
func (s *symbolizer) intercepts(module, function string) bool {
	if s.intercepted == nil {
		s.intercepted = map[string]map[string]bool{}
	}
	if s.intercepted[module] == nil {
		s.intercepted[module] = interceptedIn(module)
	}
	return s.intercepted[module][function]
}

// interceptedIn gives nothing for a module that cannot be read, whose frames have no names either.
func interceptedIn(module string) map[string]bool {
	names := map[string]bool{}
	file, err := elf.Open(module)
	if err != nil {
		return names
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols() // a static program has none, and no ASan
	for _, symbol := range symbols {
		if name, ok := strings.CutPrefix(symbol.Name, interceptorPrefix); ok {
			names[name] = true
		}
	}
	return names
}

// knows reports whether a module has been on a recorded stack. A path that only
// the target's output names is not to be opened.
func (s *symbolizer) knows(module string) bool {
	_, ok := s.modules.Load(module)
	return ok
}

func (s *symbolizer) ask(address execute.Frame) ([]symbol, error) {
	quote := `"`
	if strings.Contains(address.Module, quote) {
		quote = `'`
	}
	if address.Module == "" || strings.ContainsAny(address.Module, quote+"\r\n") {
		return nil, nil // the protocol has no way to name this module
	}
	if s.process == nil {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	s.idle.Reset(symbolizerIdle)
	if _, err := fmt.Fprintf(s.in, "CODE %s%s%s %#x\n", quote, address.Module, quote, address.Offset); err != nil {
		return nil, err
	}
	line, err := s.out.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	var answer struct{ Symbol []symbol }
	err = json.Unmarshal(line, &answer)
	return answer.Symbol, err
}

func (s *symbolizer) start() error {
	process := exec.Command(s.path, "--output-style=JSON", "--inlines", "--demangle", "--no-debuginfod")
	// In a group of its own it outlives Ctrl-C, and it ends when its input closes.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.in, s.out = process, in, bufio.NewReader(out)
	s.idle = time.AfterFunc(symbolizerIdle, s.stop)
	return nil
}

func (s *symbolizer) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
}

func (s *symbolizer) stopLocked() {
	if s.process != nil {
		// It holds nothing worth an orderly end, and may be gone already.
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
		s.idle.Stop()
	}
}

func newFrame(address execute.Frame, symbol symbol) store.Frame {
	frame := store.Frame{Function: mergeSuffix().ReplaceAllString(symbol.FunctionName, "")}
	for _, prefix := range []string{"___interceptor_", "__interceptor_trampoline_", interceptorPrefix} {
		if name, ok := strings.CutPrefix(frame.Function, prefix); ok {
			frame.Function, frame.Library = name, true
		}
	}
	// Without debug information the symbolizer names the object's source, if anything.
	if symbol.FileName != "" && (symbol.Line > 0 || symbol.StartLine > 0) {
		frame.Position = program.Position{File: filepath.Clean(symbol.FileName), Line: symbol.Line, Column: symbol.Column}
		if frame.Line == 0 {
			frame.Line = symbol.StartLine
		}
	} else if address.Module != "" {
		frame.Module = fmt.Sprintf("%s+%#x", filepath.Base(address.Module), address.Offset)
	}
	frame.Library = frame.Library || isLibrary(address.Module, symbol)
	if frame.Library && frame.Function != "" && !systemModule().MatchString(filepath.Base(address.Module)) {
		frame.Module = "" // an offset into the sanitize program helps nobody
	}
	return frame
}
