package jit

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	generationBytes = 8 << 20
	// bytesPerEntry sizes a generation's table; a full set of ways loses an entry.
	bytesPerEntry = 256
	ways          = 4
	// Code starts on a cache line, so writing one function never disturbs another that runs.
	codeAlignment = 64
)

// function is generated code and the shape it serves. It never changes.
type function struct {
	shape
	hash      uint64
	entry     *byte
	frameSize int
}

// generation is one arena of code with its index. Code is only ever appended,
// so threads look up, add and run functions without a lock.
type generation struct {
	writable, executable []byte
	used                 atomic.Int64
	table                []atomic.Pointer[function]
	users                int // machines that may be running its code; guarded by codeCache.mu
}

// codeCache shares code between all threads. When the current generation is
// full an empty one replaces it, and it is unmapped once its last machine has
// moved on. So memory is bounded by one generation for each machine, plus one.
type codeCache struct {
	size    int
	current atomic.Pointer[generation]
	mu      sync.Mutex // taken only to change generation
	err     error      // why there is no executable memory
}

var sharedCache = &codeCache{size: generationBytes}

// lease keeps one generation mapped for a machine.
type lease struct {
	cache *codeCache
	held  *generation
}

// renew moves to the current generation, first replacing it if it is full.
// It returns nil if the system refuses executable memory.
func (l *lease) renew(full *generation) *generation {
	c := l.cache
	if g := c.current.Load(); g == l.held && g != full {
		return g
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if g := c.current.Load(); (g == nil || g == full) && c.err == nil {
		next := &generation{table: make([]atomic.Pointer[function], c.size/bytesPerEntry)}
		if next.writable, next.executable, c.err = mapCode(c.size); c.err != nil {
			slog.Warn("the solver cannot generate code and will interpret it, slowly; allow executable memfd mappings",
				"cause", c.err)
			next = nil
		}
		c.current.Store(next)
	}
	l.hold(c.current.Load())
	return l.held
}

func (l *lease) close() {
	l.cache.mu.Lock()
	defer l.cache.mu.Unlock()
	l.hold(nil)
}

// hold needs the cache's lock. A generation is replaced only by one of its
// users, so the last of them always sees that it is no longer current.
func (l *lease) hold(g *generation) {
	old := l.held
	if l.held = g; g != nil {
		g.users++
	}
	if old == nil {
		return
	}
	if old.users--; old.users == 0 && old != l.cache.current.Load() {
		if err := unmapCode(old.writable, old.executable); err != nil {
			slog.Warn("cannot release generated code", "cause", err)
		}
	}
}

func (g *generation) set(hash uint64) []atomic.Pointer[function] {
	first := hash % uint64(len(g.table)/ways) * ways
	return g.table[first : first+ways]
}

func (g *generation) find(s *shape, hash uint64) *function {
	set := g.set(hash)
	for i := range set {
		if f := set[i].Load(); f != nil && f.hash == hash && f.equal(s) {
			return f
		}
	}
	return nil
}

// add returns nil if the generation is full.
func (g *generation) add(s *shape, hash uint64, code []byte, frameSize int) *function {
	size := int64(len(code)+codeAlignment-1) &^ (codeAlignment - 1)
	end := g.used.Add(size)
	if end > int64(len(g.writable)) {
		return nil
	}
	copy(g.writable[end-size:], code)
	f := &function{shape{s.backend, s.lane, slices.Clone(s.code)}, hash, &g.executable[end-size], frameSize}
	set := g.set(hash)
	for i := range set {
		if set[i].CompareAndSwap(nil, f) {
			return f
		}
	}
	set[end/codeAlignment%ways].Store(f)
	return f
}

// EmptyCache forgets all generated code, so that a measurement pays for compiling.
func EmptyCache() {
	c := sharedCache
	c.mu.Lock()
	defer c.mu.Unlock()
	// The cache leaves as a machine would, which unmaps a generation that has no other user.
	last := lease{cache: c}
	last.hold(c.current.Swap(nil))
	last.hold(nil)
}
