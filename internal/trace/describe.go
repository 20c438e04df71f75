package trace

import (
	"fmt"

	"lurcher/internal/program"
)

// Describe says for people what Events[index] shows. It prints the positions of
// other events with place.
func (t *Trace) Describe(index int, place func(program.Position) string) string {
	e, g := t.Events[index], t.Graph
	switch e.Kind {
	case Branch:
		if t.manifest.Branches[e.ID].Kind == program.Switch && e.Taken == 0 {
			return g.Format(t.Value(e)) + " matches no case"
		}
		return g.Format(t.Side(e, e.Taken))
	case Check:
		verb := "if"
		if e.Failed {
			verb = "since"
		}
		text := fmt.Sprintf("%s %s %s", t.manifest.Checks[e.ID].Kind, verb, g.Format(g.Any(t.Failure(e)...)))
		if sink, ok := t.Consequence(index); ok {
			text += fmt.Sprintf("; the result reaches the %s at %s", sink.Kind, place(t.Position(sink)))
		}
		return text
	case Access, Copy:
		return t.describeRange(e)
	case Alloc:
		return g.Format(t.Value(e)) + " bytes"
	}
	cond, _, _ := t.Condition(e)
	return g.Format(cond)
}

func (t *Trace) describeRange(e Event) string {
	g, verb := t.Graph, "reads"
	if e.Writes() {
		verb = "writes"
	}
	if r, known := t.rangeOf(e); known {
		return fmt.Sprintf("%s %s bytes at offset %s of %s", verb, g.Format(r.length), g.Format(r.offset), g.Format(r.size))
	}
	return fmt.Sprintf("%s %s bytes at address %s", verb, g.Format(t.nodeOrZero(e.operands[1])), g.Format(t.nodeOrZero(e.operands[0])))
}
