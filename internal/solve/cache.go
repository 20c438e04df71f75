package solve

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/solve/smt"
)

// outcome is what an expensive task showed about its goal on this path.
type outcome struct {
	status Status
	prefix position
	effort Effort
	size   int32      // of the answer
	bytes  []smt.Byte // in which the answer differs from the seed
}

// recall settles a task without search if it can. A refutation holds for longer prefixes too,
// and an answer is worth checking for any prefix.
func (j *job) recall() bool {
	if j.task.Goal == expr.False {
		j.conflict = true
		return true
	}
	known, ok := j.outcomes[j.task.Goal]
	switch {
	case !ok:
		return false
	case known.status == Unsat:
		j.conflict = known.prefix <= j.prefix
		return j.conflict
	case known.status == Unknown:
		return known.prefix == j.prefix && budgets[known.effort].work >= j.budget.work
	}
	j.setSize(known.size)
	for _, b := range known.bytes {
		j.setByte(int32(b.Offset), b.Value)
	}
	j.judge(1)
	return j.settled()
}

func (j *job) remember(result *Result) {
	if result.Rung <= RungInvert || j.solver.options.Solver == Z3 {
		return
	}
	known := outcome{status: result.Status, prefix: j.prefix, effort: j.task.Effort}
	if result.Status == Sat {
		input := result.Inputs[0]
		known.size = int32(len(input))
		for _, offset := range j.answers.patches[0] {
			known.bytes = append(known.bytes, smt.Byte{Offset: int(offset), Value: input[offset]})
		}
	}
	j.outcomes[j.task.Goal] = known
}

// fingerprint identifies conditions whatever graph they are in.
type fingerprint [sha256.Size]byte

func fingerprintOf(g *expr.Graph, conds []expr.ID) fingerprint {
	var text []byte
	put := func(values ...uint64) {
		for _, v := range values {
			text = binary.AppendUvarint(text, v)
		}
	}
	numbers, tables := map[expr.ID]uint64{}, map[uint64]uint64{}
	g.Walk(func(id expr.ID, n *expr.Node) {
		numbers[id] = uint64(len(numbers) + 1)
		put(uint64(n.Op), uint64(n.Width), numbers[n.A], numbers[n.B], numbers[n.C])
		if n.Op != expr.Lookup {
			put(n.Value, n.High)
		} else if put(tables[n.Value]); tables[n.Value] == 0 {
			tables[n.Value] = numbers[id]
			put(uint64(len(g.TableOf(n).Values)))
			put(g.TableOf(n).Values...)
		}
	}, conds...)
	put(uint64(expr.Invalid))
	for _, cond := range conds {
		put(numbers[cond])
	}
	return sha256.Sum256(text)
}

// resultCache holds Z3's answers across paths: similar inputs keep posing the same hard queries.
type resultCache map[fingerprint]cachedAnswer

type cachedAnswer struct {
	answer  smt.Answer
	timeout time.Duration
}

const (
	maxCachedAnswers = 1 << 14
	maxCachedBytes   = 256
)

func (c resultCache) find(key fingerprint, timeout time.Duration) (smt.Answer, bool) {
	known, ok := c[key]
	// A little more time will not turn an unknown into an answer.
	return known.answer, ok && (known.answer.Verdict != smt.Unknown || timeout < 2*known.timeout)
}

func (c resultCache) add(key fingerprint, timeout time.Duration, answer smt.Answer) {
	if len(c) >= maxCachedAnswers {
		clear(c)
	}
	if len(answer.Bytes) <= maxCachedBytes {
		c[key] = cachedAnswer{answer, timeout}
	}
}
