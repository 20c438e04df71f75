package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// flow says that the 32 bits at an offset of a seed, whatever they are, are what
// a field read last gave when a function is entered. Reads and functions are
// numbered in source order.
type flow struct {
	seed                   *[]byte
	offset, read, function int
}

// probe is a readelf that logs its field reads and function entries.
type probe struct {
	*replayer
	file string
}

func (c *Cache) startProbe(ctx context.Context, original string) (*probe, error) {
	if err := os.WriteFile(c.plantedSource(), []byte(probeSource(original)), 0o644); err != nil {
		return nil, err
	}
	progress("building the probe")
	work := c.Path("build", string(Plain), "probe")
	if err := emptyFolder(work); err != nil {
		return nil, err
	}
	if err := c.runRecipe(ctx, plantedTarget, Plain, work, "OUT="+filepath.Join(work, "bin"), "CFLAGS=-O0"); err != nil {
		return nil, err
	}
	replay, err := c.startReplayer(ctx, filepath.Join(work, "bin", plantedTarget.Name), plantedTarget.Args)
	return &probe{replay, filepath.Join(work, "input")}, err
}

// watch runs an input, and calls visit at each function entry with the value
// that each read last gave.
func (p *probe) watch(data []byte, visit func(function int, kept map[int]uint32)) error {
	if err := os.WriteFile(p.file, data, 0o644); err != nil {
		return err
	}
	lines, err := p.run(p.file)
	kept := map[int]uint32{}
	for _, line := range lines {
		var event string
		var id int
		var value uint32
		if _, err := fmt.Sscan(line, &event, &id, &value); err != nil {
			continue // The blank line that ends a reply.
		}
		if event == "read" {
			kept[id] = value
		} else {
			visit(id, kept)
		}
	}
	return err
}

// findFlows writes a random marker over each word of each seed and sees where
// it arrives. The result is grouped by read.
func (p *probe) findFlows(random *rand.Rand, seeds []string) ([][]flow, error) {
	byRead := map[int][]flow{}
	for _, file := range seeds {
		seed, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for offset := 0; offset+4 <= len(seed); offset += 4 {
			marker, marked := random.Uint32(), slices.Clone(seed)
			binary.LittleEndian.PutUint32(marked[offset:], marker)
			seen := map[flow]bool{}
			err := p.watch(marked, func(function int, kept map[int]uint32) {
				for read, value := range kept {
					if f := (flow{&seed, offset, read, function}); value == marker && !seen[f] {
						seen[f] = true
						byRead[read] = append(byRead[read], f)
					}
				}
			})
			if err != nil {
				return nil, err
			}
		}
	}
	var groups [][]flow
	for _, read := range slices.Sorted(maps.Keys(byRead)) {
		groups = append(groups, byRead[read])
	}
	progress("input words reach %d field reads", len(groups))
	return groups, nil
}

// confirms reports whether a witness brings the planned values to the bug.
func (p *probe) confirms(plan bugPlan, witness []byte) (bool, error) {
	arrived := false
	err := p.watch(witness, func(function int, kept map[int]uint32) {
		all := function == plan.function
		for read, value := range plan.values {
			all = all && kept[read] == value
		}
		arrived = arrived || all
	})
	return arrived, err
}
