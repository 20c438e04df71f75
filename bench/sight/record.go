package sight

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"lurcher/internal/campaign"
	"lurcher/internal/execute"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// recorder is a fuzzer that keeps an even sample of all the inputs that it runs.
type recorder struct {
	*execute.Fuzzer
	random *rand.Rand
	size   int
	runs   int
	sample [][]byte
}

func (r *recorder) add(input []byte) {
	if r.runs++; len(r.sample) < r.size {
		r.sample = append(r.sample, slices.Clone(input))
	} else if i := r.random.IntN(r.runs); i < r.size {
		r.sample[i] = slices.Clone(input)
	}
}

func (r *recorder) Run(input []byte) (*execute.Run, error) {
	r.add(input)
	return r.Fuzzer.Run(input)
}

func (r *recorder) RunBatch(visit func(*execute.Run) error) error {
	for i := range r.Batch().Len() {
		r.add(r.Batch().Input(i))
	}
	return r.Fuzzer.RunBatch(visit)
}

type silent struct{}

func (silent) Update(store.Stats)     {}
func (silent) Finding(*store.Finding) {}
func (silent) Note(string)            {}

// record runs a campaign with its folder in dir, and returns at most size of the inputs that it ran.
func record(ctx context.Context, target execute.Target, seeds, dir string, limit time.Duration, size int) ([][]byte, error) {
	folder, err := store.Create(dir, store.Campaign{Command: append([]string{target.Build.Fuzz()}, target.Args...), BuildID: target.Build.BuildID})
	if err != nil {
		return nil, err
	}
	r := &recorder{random: rand.New(rand.NewPCG(1, 1)), size: size}
	config := campaign.Config{Options: stage.Options{Folder: folder, Target: target, Seeds: []string{seeds}, Workers: 1}, Duration: limit, Display: silent{}}
	_, err = campaign.RunOn(ctx, config, func(target execute.Target) (_ stage.Fuzzer, _ stage.Batch, err error) {
		if r.Fuzzer, err = execute.StartFuzzer(target); err != nil {
			return nil, nil, err
		}
		return r, r.Batch(), nil
	})
	return r.sample, errors.Join(err, folder.Close())
}
