package stage

import (
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
)

// waitingEntries holds the new entries that have yet to run on a dearer program. Seeds have been there.
type waitingEntries struct {
	// newEdges are those that reached new code, and newCounts the rest.
	newEdges, newCounts queue[foundEntry]
}

type foundEntry struct {
	*corpus.Entry
	from Origin
}

// hashed is a suspect, with its hash if it is an entry's.
type hashed struct {
	suspect
	hash string
}

func (e *waitingEntries) listen(entry *corpus.Entry, _ []byte, from Origin) error {
	switch {
	case from == FromSeed:
	case entry.NewEdge:
		e.newEdges.push(foundEntry{entry, from})
	default:
		e.newCounts.push(foundEntry{entry, from})
	}
	return nil
}

func (e *waitingEntries) len() int { return e.newEdges.len() + e.newCounts.len() }

// takeEntry takes the latest, which has gone deepest into the program. The folder has the
// input as it was found: trimming may have cut the error out.
func (w *Worker) takeEntry(entries *queue[foundEntry]) (hashed, bool) {
	for next, ok := entries.newest(); ok; next, ok = entries.newest() {
		input, err := w.session.Folder.Input(next.Hash)
		if err == nil {
			return hashed{suspect{input: input, from: next.from, outcome: execute.Outcome{Duration: next.Cost()}}, next.Hash}, true
		}
		w.noteGone(err)
	}
	return hashed{}, false
}
