package stage

import (
	"slices"
	"sync"

	"lurcher/internal/execute"
	"lurcher/internal/store"
)

// corpusDisk is the campaign's folder, but for the inputs that the harness has rejected
// by returning -1. If it rejects every seed, they are all that there is to start from:
// they become entries, and are neither saved nor shared.
type corpusDisk struct {
	folder   *store.Folder
	rejected sync.Map // hash -> []byte
}

func (d *corpusDisk) isRejected(hash string) bool {
	_, ok := d.rejected.Load(hash)
	return ok
}

func (d *corpusDisk) AddInput(data []byte) (hash string, added bool, err error) {
	if hash := store.Hash(data); d.isRejected(hash) {
		return hash, false, nil
	}
	return d.folder.AddInput(data)
}

func (d *corpusDisk) Input(hash string) ([]byte, error) {
	if data, ok := d.rejected.Load(hash); ok {
		return data.([]byte), nil
	}
	return d.folder.Input(hash)
}

// dismiss keeps the known failures of a rejected run from ending later batches.
func (w *Worker) dismiss(run *execute.Run) {
	failures := w.session.features.Features(&execute.Run{Failed: run.Failed, Suspicions: run.Suspicions})
	w.session.features.Add(failures, failures)
	w.prepare(w.limit)
}

// startFromRejected makes entries of the rejected seeds, if there are no others.
func (g *seeding) startFromRejected(w *Worker) error {
	if len(g.Corpus.Entries()) > 0 {
		return nil
	}
	for input, ok := g.rejected.oldest(); ok; input, ok = g.rejected.oldest() {
		run, err := w.Fuzzer.Run(input)
		if err != nil {
			return err
		}
		run.Rejected = false
		g.disk.rejected.Store(store.Hash(input), slices.Clone(input))
		if _, err := w.admit(input, run, FromSeed, true); err != nil {
			return err
		}
	}
	return nil
}
