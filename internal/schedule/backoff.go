package schedule

// Backoff decides which checks or sites of a trace to solve. One that had no
// solution is tried again on other paths, ever more rarely, and at once in a
// calling context that is new for it.
type Backoff struct {
	states  []backoffState
	triples *tripleTable
	salt    uint64
}

type backoffState struct {
	closed          bool
	disappointments uint8
	// tries counts the traces on which it was tried, and wait the traces that
	// must pass before the next.
	tries, wait uint32
	// passed counts the traced entries that reach it, symbolically or not.
	passed uint32
}

// maxWait keeps every open goal in play, however often it has failed.
const maxWait = 32

func newBackoff(ids int, triples *tripleTable, salt uint64) *Backoff {
	return &Backoff{states: make([]backoffState, ids), triples: triples, salt: salt}
}

// Close ends the attempts on an id, which is triggered or not wanted.
func (b *Backoff) Close(id uint32) { b.states[id].closed = true }

// Closed reports whether Close was called.
func (b *Backoff) Closed(id uint32) bool { return b.states[id].closed }

// Disappoint records an answer that showed nothing new when replayed. A few of
// them close the id.
func (b *Backoff) Disappoint(id uint32) {
	const patience = 4
	state := &b.states[id]
	state.disappointments++
	state.closed = state.closed || state.disappointments >= patience
}

// Restore takes over the count of paths tried before a resume.
func (b *Backoff) Restore(id, tries uint32) {
	b.states[id].tries, b.states[id].passed = tries, tries
}

// Plan chooses among the visits of a trace, the best first. weight gives the
// worth of making an id fail.
func (b *Backoff) Plan(visits []Visit, job *Job, weight func(id uint32) float32) []Goal {
	var order []uint32
	byID := make(map[uint32][]Visit)
	for _, visit := range visits {
		if visit.Event < job.From || b.states[visit.ID].closed {
			continue
		}
		if byID[visit.ID] == nil {
			order = append(order, visit.ID)
		}
		byID[visit.ID] = append(byID[visit.ID], visit)
	}
	var goals []Goal
	for _, id := range order {
		state := &b.states[id]
		due := state.wait == 0 || job.Depth > Quick
		chosen := b.choose(byID[id], due, visitLimit(job.Depth))
		for rank, visit := range chosen {
			goals = append(goals, Goal{
				Event: visit.Event, ID: id, Fresh: visit.fresh, Tries: state.tries + uint32(rank),
				Worth: weight(id) / float32(1+state.tries) / float32(1+4*rank),
			})
		}
		if len(chosen) > 0 {
			state.tries++
		}
		if due {
			state.wait = min(state.tries*state.tries/128, maxWait)
		} else {
			state.wait--
		}
	}
	sortByWorth(goals)
	return goals
}

// choose takes the visits in new contexts and, if the id is due, an even spread
// of the rest from first to last: an early visit has the fewest conditions
// before it, and a late one the most that has accumulated.
func (b *Backoff) choose(visits []Visit, due bool, limit int) []Visit {
	var chosen []Visit
	stride := (len(visits) + limit - 2) / (limit - 1)
	for i, visit := range visits {
		spread := due && (i%stride == 0 || i == len(visits)-1)
		if spread || len(chosen) < 2*limit {
			visit.fresh = b.triples.first(b.contextSlot(visit))
		}
		if spread || visit.fresh {
			chosen = append(chosen, visit)
		}
	}
	return chosen
}

func (b *Backoff) contextSlot(visit Visit) uint32 {
	return b.triples.slot(uint64(visit.ID)<<32|b.salt, visit.Context, 0)
}
