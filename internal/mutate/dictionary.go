package mutate

import (
	"slices"
	"sync"
	"sync/atomic"
)

// The limits of a dictionary: bytes in a token, and tokens.
const (
	MaxToken  = 1024
	MaxTokens = 1 << 18
)

// Dictionary is a set of tokens for mutations to insert. The zero value is
// empty, and it is safe for concurrent use.
type Dictionary struct {
	mutex  sync.Mutex
	known  map[string]struct{}
	tokens atomic.Pointer[[][]byte]
}

// Add adds copies of tokens, and returns how many were new. It leaves out those
// that are empty or over a limit.
func (d *Dictionary) Add(tokens ...[]byte) (added int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.known == nil {
		d.known = make(map[string]struct{})
	}
	list := d.Tokens()
	for _, token := range tokens {
		if _, ok := d.known[string(token)]; ok || len(token) == 0 || len(token) > MaxToken || len(list) == MaxTokens {
			continue
		}
		d.known[string(token)] = struct{}{}
		list = append(list, slices.Clone(token))
		added++
	}
	d.tokens.Store(&list)
	return added
}

// Tokens returns the tokens in the order of adding. The caller must not change them.
func (d *Dictionary) Tokens() [][]byte {
	if list := d.tokens.Load(); list != nil {
		return *list
	}
	return nil
}

// Len is the number of tokens.
func (d *Dictionary) Len() int { return len(d.Tokens()) }
