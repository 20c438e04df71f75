package corpus

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lurcher/internal/mutate"
	"lurcher/internal/store"
)

type disk map[string][]byte

func (d disk) AddInput(data []byte) (string, bool, error) {
	d[store.Hash(data)] = slices.Clone(data)
	return store.Hash(data), true, nil
}

func (d disk) Input(hash string) ([]byte, error) {
	if d[hash] == nil {
		return nil, fs.ErrNotExist
	}
	return slices.Clone(d[hash]), nil
}

func newCorpus(budget int64) *Corpus {
	return New(disk{}, budget, 256, func(uint32) float32 { return 1 })
}

func add(t *testing.T, c *Corpus, data []byte, sites ...uint32) *Entry {
	t.Helper()
	entry, err := c.Add(data, sites, 100*time.Microsecond, false)
	if entry == nil {
		t.Fatalf("not added: %v", err)
	}
	return entry
}

func filled(fill byte, size int) []byte { return bytes.Repeat([]byte{fill}, size) }

func TestMutationPrefersNewEdgesAndSmallInputs(t *testing.T) {
	c, random := newCorpus(1<<20), rand.New(rand.NewPCG(1, 1))
	pick := func(rounds int) map[*Entry]int {
		picks := map[*Entry]int{}
		for range rounds {
			picks[c.Pick(random)]++
		}
		return picks
	}
	large, small := add(t, c, filled(1, 5000), 1, 3), add(t, c, filled(2, 10), 1, 3)
	if picks := pick(300); picks[small] < 3*picks[large] {
		t.Errorf("the small input had %d rounds, the large %d", picks[small], picks[large])
	}
	fresh := add(t, c, filled(3, 5000), 1, 5)
	if picks := pick(40); picks[fresh] < 25 {
		t.Errorf("the input with a new edge had %d of 40 rounds", picks[fresh])
	}
}

func TestBytesStayWithinTheBudgetAndComeBackFromDisk(t *testing.T) {
	const budget, size = 100_000, 10_000
	c := newCorpus(budget)
	inMemory := func() (total int) {
		for _, entry := range c.Entries() {
			if contents := entry.contents.Load(); contents != nil {
				total += len(contents.Data)
			}
		}
		return total
	}
	for i := range 200 {
		add(t, c, filled(byte(i), size), uint32(i))
	}
	for i, entry := range c.Entries() {
		contents, err := c.Load(entry)
		if err != nil || !bytes.Equal(contents.Data, filled(byte(i), size)) || len(entry.Sites()) != 1 {
			t.Fatalf("favoured entry %d came back wrong, or without its site: %v", i, err)
		}
		if held := inMemory(); held > budget {
			t.Fatalf("%d bytes are held", held)
		}
	}
}

func TestUnfavouredEntriesGoFirst(t *testing.T) {
	c := newCorpus(100_000)
	favoured := add(t, c, filled(0, 100), 1)
	c.AddHints(favoured, 100, mutate.Hints{Hot: []int{7}})
	for i := range 200 {
		add(t, c, filled(byte(i), 10_000), 1)
	}
	if contents, _ := c.Load(favoured); !slices.Equal(contents.Hints.Hot, []int{7}) {
		t.Error("the favoured entry lost its hints")
	}
	if entries := c.Entries(); entries[1].Sites() != nil || entries[len(entries)-1].Sites() == nil {
		t.Error("the oldest unfavoured entry should have lost its sites, and the newest not")
	}
}

func TestShrinkingDropsTheOffsetsThatMoved(t *testing.T) {
	c := newCorpus(1 << 20)
	entry := add(t, c, []byte("abcdef"), 1)
	c.AddHints(entry, 6, mutate.Hints{Hot: []int{2}, Tokens: [][]byte{[]byte("x")}})
	for _, step := range []struct {
		data string
		hot  int
	}{{"abcd", 1}, {"cd", 0}} {
		c.Shrink(entry, []byte(step.data), time.Microsecond)
		got, _ := c.Load(entry)
		if string(got.Data) != step.data || len(got.Hints.Hot) != step.hot || len(got.Hints.Tokens) != 1 {
			t.Errorf("shrunk to %q: %+v", step.data, got)
		}
	}
}
