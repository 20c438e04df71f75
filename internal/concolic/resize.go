package concolic

import "lurcher/internal/layout"

func (j *Job) layout() *layout.Layout {
	if j.learnt == nil {
		j.learnt = layout.Learn(j.Trace, func(uint64) bool { return false })
	}
	return j.learnt
}

// tryResized runs an answer with the records resized whose lengths it changed, if any.
func (j *Job) tryResized(answer []byte) (kept bool, err error) {
	if resized := j.layout().Resized(answer); resized != nil && j.fits(resized) {
		return j.Runner.Try(resized, nil)
	}
	return false, nil
}
