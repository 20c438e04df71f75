package trace

import (
	"cmp"
	"fmt"
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// Loss counts the times that symbolic data became concrete at one site.
type Loss struct {
	Reason Reason
	Site   program.SiteID
	Count  int
}

// Reason is why symbolic data became concrete.
type Reason uint8

// The reasons.
const (
	Uninstrumented Reason = wire.LossUninstrumented
	Assembly       Reason = wire.LossAssembly
	Unsupported    Reason = wire.LossUnsupported
	PinnedAddress  Reason = wire.LossAddress
	PinnedSize     Reason = wire.LossSize
	Overwritten    Reason = wire.LossOverwritten
	Hot            Reason = wire.LossHot
	TooDeep        Reason = wire.LossDepth
	TableFull      Reason = wire.LossFull
	Mismatch       Reason = wire.LossMismatch
	ModelLimit     Reason = wire.LossModel
)

var reasons = [wire.LossReasons]struct{ name, meaning string }{
	Uninstrumented: {"uninstrumented-call", "passed to code that was not built with lurcher cc"},
	Assembly:       {"inline-assembly", "passed to inline assembly"},
	Unsupported:    {"unsupported-operation", "used in an operation that has no symbolic form"},
	PinnedAddress:  {"pinned-address", "used as an address, which was kept as it is"},
	PinnedSize:     {"pinned-size", "used as a size, which was kept as it is"},
	Overwritten:    {"overwritten", "overwritten by code that was not built with lurcher cc"},
	Hot:            {"hot-code", "cut by the bound on hot code"},
	TooDeep:        {"too-deep", "cut by the bound on an expression's depth"},
	TableFull:      {"table-full", "cut because the trace memory was full"},
	Mismatch:       {"mismatch", "changed by undefined behaviour or a data race"},
	ModelLimit:     {"model-limit", "used in a way that a library function's model does not follow"},
}

// String is the reason's name in `lurcher trace`.
func (r Reason) String() string { return reasons[r].name }

// Meaning completes the sentence "Symbolic data was ...".
func (r Reason) Meaning() string { return reasons[r].meaning }

func (t *Trace) addLoss(raw wire.Event) bool {
	if raw.Operands[0] >= wire.LossReasons || int(raw.ID) >= len(t.manifest.Sites) {
		return false
	}
	t.Losses = append(t.Losses, Loss{Reason(raw.Operands[0]), program.SiteID(raw.ID), int(raw.Operands[1])})
	return true
}

func (t *Trace) mergeLosses() {
	byPlace := func(a, b Loss) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Site, b.Site)) }
	slices.SortFunc(t.Losses, byPlace)
	merged := t.Losses[:0]
	for _, loss := range t.Losses {
		if last := len(merged) - 1; last >= 0 && byPlace(merged[last], loss) == 0 {
			merged[last].Count += loss.Count
		} else {
			merged = append(merged, loss)
		}
	}
	slices.SortStableFunc(merged, func(a, b Loss) int { return cmp.Compare(b.Count, a.Count) })
	t.Losses = merged
}

// Diagnose gives the likely cause of a trace without a symbolic branch, and is
// empty for any other trace.
func (t *Trace) Diagnose() string {
	switch {
	case slices.ContainsFunc(t.Events, func(e Event) bool { return e.Kind == Branch }):
		return ""
	case len(t.Input) == 0:
		return "the input is empty: give a seed that the program accepts"
	case t.InputBytes == 0:
		return fmt.Sprintf("the program did not read its input (%s): put @@ where it expects a file's name, "+
			"leave @@ out if it reads standard input, "+
			"and check that the code that reads the file was built with lurcher cc", t.Outcome)
	case len(t.Losses) > 0:
		loss := t.Losses[0]
		return fmt.Sprintf("at %s the input was %s", t.manifest.Sites[loss.Site].Pos, loss.Reason.Meaning())
	}
	return "the program read its input, but made no decision on it"
}
