package feedback

import (
	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// failedChecks has a site for each check. A failure shows only once the check is
// settled, since the fuzz program must go on reporting it until then.
type failedChecks struct {
	checks  int
	settled func(program.CheckID) bool
}

func (d failedChecks) Sites() int { return d.checks }

func (d failedChecks) Observe(run *execute.Run, show func(Feature)) {
	for _, hit := range run.Failed {
		if d.settled(hit.Check) {
			show(At(uint32(hit.Check), 0))
		}
	}
}

func (failedChecks) Mute(fuzzer Fuzzer, feature Feature) {
	fuzzer.MarkSeen(nil, []program.CheckID{program.CheckID(feature.Site())})
}
