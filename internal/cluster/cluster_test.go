package cluster

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// member stands in for the campaign around a Node.
type member struct {
	*Node
	t       *testing.T
	corpus  sync.Map
	notes   sync.Map
	leave   func()
	arrived [][]byte
	counts  map[uint32]uint32
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, id string, options Options) *member {
	t.Helper()
	m := &member{t: t, counts: map[uint32]uint32{}}
	var err error
	m.Node, err = Join(t.Context(), options, Member{
		ID: id, Name: id, BuildID: "build", Counters: 1 << 20, ServerDir: filepath.Join(t.TempDir(), "server"),
		Note: func(text string) { m.notes.Store(text, true) },
		Input: func(hash string) ([]byte, error) {
			data, _ := m.corpus.Load(hash)
			return data.([]byte), nil
		},
	})
	check(t, err)
	m.leave = sync.OnceFunc(func() { check(t, m.Close()) })
	t.Cleanup(m.leave)
	return m
}

func host(t *testing.T, lease time.Duration) *member {
	t.Parallel()
	return start(t, "host", Options{Listen: "127.0.0.1:0", Lease: lease})
}

func (m *member) guest(id string) *member { return start(m.t, id, Options{Join: m.URL()}) }

func (m *member) add(input []byte) {
	m.corpus.Store(store.Hash(input), input)
	check(m.t, m.Export(input))
}

// await takes in what arrives until something holds.
func (m *member) await(what string, holds func() bool) {
	m.t.Helper()
	for limit := time.Now().Add(3 * time.Minute); !holds(); {
		if time.Now().After(limit) {
			m.t.Fatalf("%s gave up waiting for %s", m.member.ID, what)
		}
		check(m.t, m.Import(func(_ string, data []byte) error {
			m.arrived = append(m.arrived, data)
			return nil
		}))
		m.Counts(func(counter, total uint32) { m.counts[counter] = total })
	}
}

func (m *member) awaitInput(input []byte) {
	m.t.Helper()
	m.await("an input", func() bool {
		return slices.ContainsFunc(m.arrived, func(data []byte) bool { return bytes.Equal(data, input) })
	})
}

func (m *member) awaitJob(job string, want stage.Claim) {
	m.t.Helper()
	m.await("the job "+job, func() bool { return m.Claim(job) == want })
}

func (m *member) presentLink() (l *link) {
	m.t.Helper()
	m.await("a link", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		l = m.link
		return l != nil
	})
	return l
}

func TestInputsOfEverySizeArriveOnce(t *testing.T) {
	h := host(t, 0)
	a, b := h.guest("a"), h.guest("b")
	var inputs [][]byte
	for _, size := range []int{0, 1, largestMessage, largestMessage + 1, execute.MaxInput} {
		input := make([]byte, size)
		_, err := rand.NewChaCha8([32]byte{}).Read(input)
		check(t, err)
		inputs = append(inputs, input)
		a.add(input)
		b.add(input)
	}
	for _, input := range inputs {
		h.awaitInput(input)
	}
	a.add([]byte("last of a"))
	b.add([]byte("last of b"))
	h.awaitInput([]byte("last of a"))
	h.awaitInput([]byte("last of b"))
	info, err := h.presentLink().js.Stream(t.Context(), "lurcher_default_inputs")
	check(t, err)
	if want, logged := len(inputs)+2, info.CachedInfo().State.Msgs; len(h.arrived) != want || int(logged) != want {
		t.Errorf("%d inputs arrived and %d are logged, want %d", len(h.arrived), logged, want)
	}
}

func TestWhatMakesNoSenseIsLeftOut(t *testing.T) {
	h := host(t, 0)
	a := h.guest("a")
	l := a.presentLink()
	huge := make([]byte, execute.MaxInput+1)
	tooLarge, err := l.pack(t.Context(), "", store.Hash(huge), huge)
	check(t, err)
	check(t, l.inputLog.add(t.Context(), []record{
		{name: store.Hash([]byte("whole")), data: []byte("who")},
		{name: store.Hash([]byte("absent")), large: true},
		tooLarge,
	}))
	check(t, l.eventLog.add(t.Context(), []record{
		{name: findingEvent + store.Hash([]byte("whole")), data: []byte("who")},
		{name: jobEvent + "cut", data: []byte{1}},
		{name: jobEvent + "foreign", data: encodeAmounts([]amount{{1 << 20, 1}}, 64)[0]},
		{name: "novel"},
	}))
	_, err = l.nodes.PutString(t.Context(), nodePrefix+"x", "{")
	check(t, err)
	a.add([]byte("sound"))
	h.awaitInput([]byte("sound"))
	h.await("word of 8 records", func() (told bool) {
		for note := range h.notes.Range {
			told = told || strings.HasSuffix(note.(string), "left out (8 so far)")
		}
		return told
	})
	check(t, h.ImportFindings(func(input []byte) error { return fmt.Errorf("the finding %q arrived", input) }))
	if len(h.arrived) != 1 || len(h.counts) > 0 || h.Claim("cut") != stage.Granted {
		t.Errorf("%d inputs and the counts %v arrived, or a damaged job counts as done", len(h.arrived), h.counts)
	}
}

func TestEachJobIsGrantedOnce(t *testing.T) {
	const jobs = 100
	h := host(t, time.Hour)
	members := []*member{h, h.guest("a"), h.guest("b")}
	var granted atomic.Int32
	var group sync.WaitGroup
	for _, m := range members {
		group.Go(func() {
			for i := range jobs {
				if job := fmt.Sprint("job-", i); m.Claim(job) == stage.Granted {
					granted.Add(1)
					m.Finish(job, []uint32{7})
				}
			}
		})
	}
	group.Wait()
	late := h.guest("late")
	late.await("every attempt", func() bool { return late.counts[7] >= jobs })
	if granted.Load() != jobs || late.counts[7] != jobs || late.Claim("job-0") != stage.Finished {
		t.Errorf("%d grants and %d attempts for %d jobs", granted.Load(), late.counts[7], jobs)
	}
}

func TestALeaseLastsAsLongAsItsNode(t *testing.T) {
	h := host(t, 4*time.Second)
	a, b := h.guest("a"), h.guest("b")
	a.awaitJob("kept", stage.Granted)
	b.awaitJob("dropped", stage.Granted)
	b.leave()
	h.awaitJob("dropped", stage.Granted)
	// The older lease would have run out first, had it not been renewed.
	if got := h.Claim("kept"); got != stage.Busy {
		t.Errorf("the claim on a living node's job gives %d", got)
	}
	a.Finish("kept", nil)
	h.awaitJob("kept", stage.Finished)
}

func TestAJobDoneApartCountsAsDoneTwice(t *testing.T) {
	h := host(t, time.Hour)
	a := h.guest("a")
	h.awaitJob("job", stage.Granted)
	a.await("a grant without the server", func() bool {
		a.presentLink().stalled.Store(true)
		return a.Claim("job") == stage.Granted
	})
	h.Finish("job", nil)
	a.await("word of the other", func() bool { return a.Report(store.Stats{})[0].JobsTwice > 0 })
	a.Finish("job", nil)
	if first, second := h.Report(store.Stats{})[0], a.Report(store.Stats{})[0]; first.JobsTwice != 0 || second.JobsTwice != 1 || second.Jobs != 1 {
		t.Errorf("the nodes report %+v and %+v", first, second)
	}
}

func TestAResumedNodeCountsNothingTwice(t *testing.T) {
	h := host(t, 0)
	a := h.guest("a")
	for _, job := range []string{"one", "two"} {
		a.awaitJob(job, stage.Granted)
		a.Finish(job, []uint32{3})
	}
	h.await("two attempts", func() bool { return h.counts[3] == 2 })
	a.leave()

	// It has done one more job in the meantime, alone.
	a = h.guest("a")
	a.Recall([]string{"one", "two", "alone"}, map[uint32]uint32{3: 2, 4: 1})
	h.await("the recalled attempt", func() bool { return h.counts[4] == 1 })
	if h.counts[3] != 2 || h.Claim("alone") != stage.Finished {
		t.Errorf("counts = %v, or the job done alone is not known", h.counts)
	}
}

func TestEverythingIsPublishedAgainAfterAPurge(t *testing.T) {
	h := host(t, 0)
	a := h.guest("a")
	// So many counters do not fit in one message.
	want := map[uint32]uint32{}
	for counter := range uint32(largestMessage) {
		want[counter] = 1
	}
	a.add([]byte("input"))
	a.ExportFinding([]byte("finding"))
	a.awaitJob("job", stage.Granted)
	a.Finish("job", slices.Collect(maps.Keys(want)))
	h.await("the counts", func() bool { return len(h.counts) == len(want) })

	l := a.presentLink()
	for _, g := range []*log{l.inputLog, l.eventLog} {
		check(t, g.stream.Purge(t.Context()))
	}
	late := h.guest("late")
	late.awaitInput([]byte("input"))
	late.await("the counts", func() bool { return len(late.counts) == len(want) })
	late.await("the finding", func() (found bool) {
		check(t, late.ImportFindings(func(input []byte) error {
			found = string(input) == "finding"
			return nil
		}))
		return found
	})
	late.awaitJob("job", stage.Finished)
	if !maps.Equal(late.counts, want) {
		t.Error("the counts differ")
	}
}
