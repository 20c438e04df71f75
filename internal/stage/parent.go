package stage

import (
	"sync"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
)

const (
	// A child gets slowFactor times its parent's time, and at least leastChildLimit.
	slowFactor      = 8
	leastChildLimit = 2 * time.Millisecond
	// A batch is short, so that a parent whose children are slow is soon left.
	batchTime = 2 * time.Millisecond
	mostBatch = 512
	// onceTime bounds the work that is done once for an entry.
	onceTime = 100 * time.Millisecond
)

// parent is an entry that a worker is making children of.
type parent struct {
	*corpus.Entry
	*corpus.Contents
}

// newParent readies the worker for an entry's children. It is nil if the entry has gone.
func (w *Worker) newParent(entry *corpus.Entry) *parent {
	contents := w.load(entry)
	if contents == nil {
		return nil
	}
	w.prepare(max(leastChildLimit, slowFactor*entry.Cost()))
	return &parent{entry, contents}
}

func (p *parent) batchSize() int { return min(1+int(batchTime/(p.Cost()+1)), mostBatch) }

// runBatch judges the batch's runs, and tells kept, which may be nil, of each new
// entry. A child inherits its parent's tokens, and notes where the two differ.
func (w *Worker) runBatch(p *parent, kept func(index int, novelty execute.Novelty)) error {
	return w.Fuzzer.RunBatch(func(run *execute.Run) error {
		index, novelty, input := run.Index, run.Novelty, w.batch.Input(run.Index)
		child, err := w.judge(input, run, FromMutation)
		if child == nil {
			return err
		}
		p.Credit()
		w.session.Corpus.AddHints(child, len(input), mutate.Hints{Tokens: p.Hints.Tokens, Changed: mutate.Changes(p.Data, input)})
		if kept != nil {
			kept(index, novelty)
		}
		return nil
	})
}

// pending holds the entries that havoc has lately picked, for work that is done once
// for each. So that work follows the power schedule too.
type pending struct {
	queue[*corpus.Entry]
	taken sync.Map
}

// offer forgets the oldest entry if too many wait; it comes back when it is next picked.
func (p *pending) offer(entry *corpus.Entry) {
	const most = 16
	if _, taken := p.taken.LoadOrStore(entry, true); taken {
		return
	}
	if p.push(entry); p.len() > most {
		if dropped, ok := p.oldest(); ok {
			p.taken.Delete(dropped)
		}
	}
}

// take readies the worker for the latest entry, if there is one.
func (p *pending) take(w *Worker) *parent {
	if entry, ok := p.newest(); ok {
		return w.newParent(entry)
	}
	return nil
}
