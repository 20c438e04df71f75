package jit

import (
	"encoding/binary"
	"runtime"
	"unsafe"

	"lurcher/internal/expr"
)

// Stats counts how a machine came by its kernels.
type Stats struct {
	CacheHits   uint64
	CacheMisses uint64 // each was compiled
	Interpreted uint64 // too large to compile, or no executable memory
}

// Machine runs one kernel at a time over columns of candidate bytes. Each
// thread has its own; they share generated code.
type Machine struct {
	Stats Stats

	backend   Backend
	lease     *lease
	builder   *Builder
	kernel    kernel
	generator generator
	function  *function // nil when interpreting

	frame, columns []byte // aligned to cache lines
	values         []uint64
	evaluator      *expr.Evaluator
	evaluated      *expr.Graph // the evaluator's graph
	candidate      []byte      // a whole input, for the evaluator
}

// NewMachine returns a machine that uses backend, or the best one if this processor lacks that.
func NewMachine(backend Backend) *Machine {
	if backend == Best || backend > bestBackend() {
		backend = bestBackend()
	}
	return newMachine(backend, sharedCache)
}

func newMachine(backend Backend, cache *codeCache) *Machine {
	m := &Machine{backend: backend, lease: &lease{cache: cache}}
	runtime.AddCleanup(m, (*lease).close, m.lease)
	return m
}

// Backend is the back end in use.
func (m *Machine) Backend() Backend { return m.backend }

// Load makes b's kernel the one that runs. b must not change while it is. The columns' contents are arbitrary.
func (m *Machine) Load(b *Builder) {
	k := &m.kernel
	m.builder, m.function = b, nil
	if m.backend != Interpreter {
		k.prepare(b, m.backend)
		m.function = m.compile()
	}
	if m.function != nil {
		m.growFrame(m.function.frameSize)
	} else {
		m.Stats.Interpreted++
		k.prepare(b, Interpreter)
		m.growFrame(k.spillAt(0))
	}
	if size := len(b.columns) * Batch; size > len(m.columns) {
		m.columns = aligned(2 * size)
	}
	for i, value := range k.arguments {
		m.setArgument(int32(i), value)
	}
	if len(k.hosts) > 0 {
		m.candidate = append(m.candidate[:0], b.input...)
		if m.evaluated != b.graph {
			m.evaluator, m.evaluated = expr.NewEvaluator(b.graph), b.graph
		}
	}
}

// compile returns nil if the kernel has to be interpreted.
func (m *Machine) compile() *function {
	s := &m.kernel.shape
	hash, g := s.hash(), m.lease.renew(nil)
	if g == nil {
		return nil
	}
	if f := g.find(s, hash); f != nil {
		m.Stats.CacheHits++
		return f
	}
	code, frameSize := m.generator.generate(&m.kernel)
	for ; g != nil && len(code) <= len(g.writable)/2; g = m.lease.renew(g) {
		if f := g.add(s, hash, code, frameSize); f != nil {
			m.Stats.CacheMisses++
			return f
		}
	}
	return nil
}

func aligned(size int) []byte {
	memory := make([]byte, size+63)
	skip := -uintptr(unsafe.Pointer(&memory[0])) & 63
	return memory[skip:][:size]
}

func fillWords(memory []byte, word uint64) {
	for ; len(memory) >= 8; memory = memory[8:] {
		binary.LittleEndian.PutUint64(memory, word)
	}
}

func (m *Machine) growFrame(size int) {
	if size <= len(m.frame) {
		return
	}
	m.frame = aligned(2 * size)
	for _, c := range frameConstants {
		fillWords(m.frame[c.slot:][:64], c.word)
	}
}

func (m *Machine) setArgument(i int32, value uint64) {
	k := &m.kernel
	value &= expr.Mask(k.lane)
	for shift := k.lane; shift < 64; shift *= 2 {
		value |= value << shift
	}
	fillWords(m.frame[k.argumentAt(i):][:k.backend.slotBytes()], value)
}

// Set changes a Param of the loaded kernel.
func (m *Machine) Set(param Value, value uint64) {
	if v := m.kernel.renamed[param]; v != dead {
		m.setArgument(m.kernel.code[v].imm, value)
	}
}

// Column holds free byte i of each candidate.
func (m *Machine) Column(i int) *[Batch]byte { return (*[Batch]byte)(m.columns[i*Batch:]) }

// Fill gives free byte i the same value in all candidates.
func (m *Machine) Fill(i int, value byte) {
	word, words := uint64(value)*0x0101010101010101, (*[Batch / 8]uint64)(unsafe.Pointer(m.Column(i)))
	for j := 0; j < len(words)-3; j += 4 {
		words[j], words[j+1], words[j+2], words[j+3] = word, word, word, word
	}
}

// Run evaluates the first count candidates, 1 to Batch. If it returns false,
// output 0 is zero for all of them.
func (m *Machine) Run(count int) bool {
	m.prepareRun(count)
	if m.function == nil {
		return m.interpret(count)
	}
	result := enter(m.function.entry, &m.frame[0], unsafe.SliceData(m.columns), unsafe.SliceData(m.builder.words))
	runtime.KeepAlive(m) // its lease keeps the code mapped
	return result != 0
}

func (m *Machine) prepareRun(count int) {
	if count < 1 || count > Batch {
		panic("jit: a run takes 1 to Batch candidates") // generated code checks no bounds
	}
	binary.LittleEndian.PutUint64(m.frame[slotCount:], uint64(count))
	if len(m.kernel.hosts) > 0 {
		m.evaluateHosts(count)
	}
}

// evaluateHosts has the reference evaluator compute the nodes that are too wide for a lane.
func (m *Machine) evaluateHosts(count int) {
	k, b := &m.kernel, m.builder
	for i := range count {
		for _, free := range b.free {
			if offset := free >> 32; offset < uint64(len(m.candidate)) {
				m.candidate[offset] = m.Column(int(uint32(free)))[i]
			}
		}
		m.evaluator.SetInput(m.candidate)
		for h, number := range k.hosts {
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], m.evaluator.Value(b.hosts[number]))
			copy(m.frame[k.hostAt(int32(h))+i*k.laneBytes():], word[:k.laneBytes()])
		}
	}
}

// Output returns one candidate's output after a run.
func (m *Machine) Output(output, candidate int) uint64 {
	var value [1]uint64
	m.read(value[:], m.kernel.outputAt(int32(output))+candidate*m.kernel.laneBytes())
	return value[0]
}

// Outputs fills dst with one output of the first len(dst) candidates.
func (m *Machine) Outputs(output int, dst []uint64) { m.read(dst, m.kernel.outputAt(int32(output))) }

func (m *Machine) read(dst []uint64, offset int) {
	start := unsafe.Pointer(&m.frame[offset:][:len(dst)*m.kernel.laneBytes()][0])
	switch m.kernel.lane {
	case 16:
		widen(dst, unsafe.Slice((*uint16)(start), len(dst)))
	case 32:
		widen(dst, unsafe.Slice((*uint32)(start), len(dst)))
	default:
		copy(dst, unsafe.Slice((*uint64)(start), len(dst)))
	}
}

func widen[T uint16 | uint32](dst []uint64, lanes []T) {
	for i, v := range lanes {
		dst[i] = uint64(v)
	}
}
