package concolic

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/solve"
)

const (
	// leastMovers is how many toggles must move a comparison for it to be steered. If
	// none is moved so often by patience toggles, the rest are not tried.
	leastMovers, patience = 3, 12
	mostSteered           = 3
)

// operands are those of a comparison of integers that guards an uncovered side.
type operands struct {
	left, right uint64
	width       int
}

func (o operands) difference() int64  { return expr.Signed(o.left-o.right, o.width) }
func (o operands) differingBits() int { return bits.OnesCount64(o.left ^ o.right) }

// mover is a toggle, and what a comparison's operands are when it alone is flipped.
type mover struct {
	toggle int
	operands
}

// steer flips each toggle alone, to learn what it adds to the counters and masks that the
// program goes on to compare. It then sets the toggles that give the wanted value.
func (j *Job) steer(last int, held, flipped []expr.ID) error {
	began := time.Now()
	before, err := j.comparisons(j.Trace.Input)
	// In a large program such a run is dear, and each toggle needs one.
	if err != nil || len(before) == 0 || time.Duration(len(flipped))*time.Since(began) > j.timeLimit() {
		return err
	}
	movers, most := make(map[program.EdgeID][]mover), 0
	for toggle := 0; toggle < len(flipped) && (toggle < patience || most >= leastMovers) && j.ctx.Err() == nil; toggle++ {
		if time.Since(began) > 2*j.timeLimit() {
			return nil
		}
		result := j.ask(last, solve.Task{Goal: flipped[toggle], Effort: solve.Low})
		if result.Status != solve.Sat || !j.fits(result.Inputs[0]) {
			continue
		}
		after, err := j.comparisons(result.Inputs[0])
		if err != nil {
			return err
		}
		for side, now := range after {
			if was, ok := before[side]; ok && now != was {
				movers[side] = append(movers[side], mover{toggle, now})
				most = max(most, len(movers[side]))
			}
		}
	}
	sides := slices.SortedFunc(maps.Keys(movers), func(a, b program.EdgeID) int {
		return cmp.Or(len(movers[b])-len(movers[a]), cmp.Compare(a, b))
	})
	for _, side := range sides[:min(len(sides), mostSteered)] {
		was := before[side]
		// An ordering may need the difference to change its sign.
		beyond := -int64(cmp.Compare(was.difference(), 0))
		for _, chosen := range [][]int{matchBits(was, movers[side]), reachDifference(was, movers[side], 0), reachDifference(was, movers[side], beyond)} {
			if len(chosen) < 2 || j.engine.Frontier.Covered(side) {
				continue
			}
			wanted := slices.Clone(held)
			for _, toggle := range chosen {
				wanted[toggle] = flipped[toggle]
			}
			if answer := j.combine(last, wanted); answer != nil {
				if _, err := j.replay(answer, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// comparisons runs an input, and returns the last operands in front of each uncovered side.
func (j *Job) comparisons(input []byte) (map[program.EdgeID]operands, error) {
	compares, err := j.Runner.Compares(input)
	bySide := make(map[program.EdgeID]operands)
	for _, compare := range compares {
		if compare.Integer && compare.Side != program.NoEdge {
			var left, right [8]byte
			copy(left[:], compare.Left)
			copy(right[:], compare.Right)
			bySide[compare.Side] = operands{binary.LittleEndian.Uint64(left[:]), binary.LittleEndian.Uint64(right[:]), 8 * len(compare.Left)}
		}
	}
	return bySide, err
}

// matchBits chooses the toggles for a mask.
func matchBits(was operands, movers []mover) (chosen []int) {
	for _, m := range movers {
		if m.differingBits() < was.differingBits() {
			chosen = append(chosen, m.toggle)
		}
	}
	return chosen
}

// reachDifference chooses the toggles for a sum, those that move it furthest first.
func reachDifference(was operands, movers []mover, wanted int64) (chosen []int) {
	step := func(m mover) int64 { return expr.Signed(uint64(m.difference()-was.difference()), was.width) }
	movers = slices.Clone(movers)
	slices.SortStableFunc(movers, func(a, b mover) int { return cmp.Compare(expr.Magnitude(step(b)), expr.Magnitude(step(a))) })
	rest := wanted - was.difference()
	for _, m := range movers {
		if by := step(m); rest > 0 && by > 0 && by <= rest || rest < 0 && by < 0 && by >= rest {
			rest, chosen = rest-by, append(chosen, m.toggle)
		}
	}
	return chosen
}
