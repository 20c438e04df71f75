package jit

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

func TestConstantsAndOffsetsShareOneShape(t *testing.T) {
	m := newMachine(bestBackend(), &codeCache{size: 1 << 16})
	g := expr.NewVerbatimGraph()
	r := exprtest.New(g, 1)
	r.InputSize = 64
	for i := range 50 {
		sum := g.Binary(expr.Add, g.ZExt(g.Input(i), 32), g.Const(32, uint64(1000+i)))
		root := g.Compare(expr.Ult, sum, g.Const(32, uint64(1100+2*i)))
		c := newTrial(r, Batch, false)
		c.roots, c.free = []expr.ID{root}, []uint32{uint32(i)}
		c.builder.Reset(g, c.inputs[0], c.free)
		c.builder.Store(c.builder.Value(root))
		c.check(t, m)
	}
	if want := (Stats{CacheHits: 49, CacheMisses: 1}); m.Stats != want {
		t.Errorf("%+v, want %+v", m.Stats, want)
	}
}

func TestLanesAreAsNarrowAsTheValues(t *testing.T) {
	g := expr.NewVerbatimGraph()
	wide := func(offset, size int) expr.ID { return g.ZExt(g.InputWord(offset, size), 64) }
	for i, c := range []struct {
		root expr.ID
		lane int
	}{
		{g.Binary(expr.Mul, wide(0, 1), wide(1, 1)), 16},
		{g.Extract(g.Binary(expr.Sub, g.InputWord(0, 8), wide(1, 1)), 0, 16), 16},
		{g.Compare(expr.Ult, g.Binary(expr.Sub, wide(0, 1), wide(1, 1)), g.SExt(g.Input(2), 64)), 16},
		{g.Binary(expr.Add, wide(0, 2), wide(2, 1)), 32},
		{g.Compare(expr.Slt, g.Binary(expr.Mul, g.InputWord(0, 4), g.InputWord(4, 4)), g.InputWord(2, 4)), 32},
		{g.Binary(expr.Sub, wide(0, 1), wide(1, 1)), 64},
	} {
		var k kernel
		if k.prepare(&newTrial(exprtest.New(g, 1), 1, false, c.root).builder, AVX2); k.lane != c.lane {
			t.Errorf("case %d: lanes of %d bits, want %d", i, k.lane, c.lane)
		}
	}
}

// codeMappings returns the permissions of this process's mappings of generated code that have the given size.
func codeMappings(t *testing.T, size uint64) []string {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for line := range strings.Lines(string(maps)) {
		var from, to uint64
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &permissions); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(line, "lurcher-jit") && to-from == size {
			found = append(found, permissions)
		}
	}
	return found
}

// A tiny cache makes threads replace generations while others still run code in them.
func TestThreadsShareABoundedCache(t *testing.T) {
	const threads, size = 4, 3 << 12
	cache := &codeCache{size: size}
	machines := make([]*Machine, threads)
	var wg sync.WaitGroup
	for i := range machines {
		machines[i] = newMachine(bestBackend(), cache)
		wg.Go(func() {
			for seed := range uint64(400) {
				c := randomTrial(seed)
				c.load(machines[i])
				runtime.Gosched()
				c.verify(t, machines[i], machines[i].Run(len(c.inputs)))
			}
		})
	}
	wg.Wait()
	var total Stats
	for _, m := range machines {
		total.CacheMisses += m.Stats.CacheMisses
		total.Interpreted += m.Stats.Interpreted
	}
	if total.CacheMisses < 200 || total.Interpreted == 0 {
		t.Errorf("%+v: the cache was not strained", total)
	}
	mappings := codeMappings(t, size)
	if len(mappings) == 0 || len(mappings) > 2*threads {
		t.Errorf("%d mappings for %d threads", len(mappings), threads)
	}
	for _, permissions := range mappings {
		if permissions != "rw-s" && permissions != "r-xs" {
			t.Errorf("code is mapped %s", permissions)
		}
	}
	runtime.KeepAlive(machines)
}

func TestWithoutExecutableMemoryKernelsAreInterpreted(t *testing.T) {
	m := newMachine(bestBackend(), &codeCache{size: 0}) // the system refuses an empty mapping
	for seed := range uint64(20) {
		randomTrial(seed).check(t, m)
	}
	if want := (Stats{Interpreted: 20}); m.Stats != want {
		t.Errorf("%+v, want %+v", m.Stats, want)
	}
}

// This covers the back ends that the processor at hand cannot run, too.
func TestGeneratedCodeDisassembles(t *testing.T) {
	for _, backend := range []Backend{Scalar, AVX2, AVX512} {
		var bytes strings.Builder
		var k kernel
		var g generator
		for seed := range uint64(60) {
			for _, c := range []*trial{randomTrial(seed), guardedTrial(seed)} {
				k.prepare(&c.builder, backend)
				code, _ := g.generate(&k)
				fmt.Fprintf(&bytes, "% #x\n", code)
			}
		}
		cmd := exec.CommandContext(t.Context(), "llvm-mc-19", "--disassemble", "-triple=x86_64")
		cmd.Stdin = strings.NewReader(bytes.String())
		output, err := cmd.CombinedOutput()
		text := string(output)
		if err != nil || strings.Contains(text, "warning") || strings.Count(text, "retq") != 120 {
			t.Errorf("%v: %v\n%.500s", backend, err, text)
		}
		for _, reserved := range []string{"%rsp", "%rbp", "%r14"} {
			if strings.Contains(text, reserved) {
				t.Errorf("%v uses %s, which belongs to Go", backend, reserved)
			}
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	var trials []*trial
	for seed := range uint64(200) {
		trials = append(trials, guardedTrial(seed))
	}
	m := NewMachine(Best)
	for name, work := range map[string]func(*trial){
		"cached": func(c *trial) { m.Load(&c.builder) },
		"compile": func(c *trial) {
			m.kernel.prepare(&c.builder, m.backend)
			m.generator.generate(&m.kernel)
		},
	} {
		b.Run(name, func(b *testing.B) {
			instructions := 0
			for i := 0; b.Loop(); i++ {
				work(trials[i%len(trials)])
				instructions += len(m.kernel.code)
			}
			b.ReportMetric(float64(instructions)/float64(b.N), "instructions/op")
		})
	}
}
