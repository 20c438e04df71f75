// Package campaign is the loop: it gives each worker the stage that is due, records
// what that gained, and keeps the campaign folder up to date.
package campaign

import (
	"time"

	"lurcher/internal/finding"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// DefaultMaxLen is the size that inputs may grow to, unless a seed is larger.
const DefaultMaxLen = 1 << 20

// Config describes one session of a campaign. Only Folder, Target and Display are required.
type Config struct {
	stage.Options
	// Duration ends the session, once its seeds have run; zero lets it go on until
	// it is cancelled or has nothing left to do.
	Duration time.Duration
	// Fails, if set, ends the session as soon as it is true of the open findings.
	// It is asked whenever they change, one call at a time.
	Fails   func([]*store.Finding) bool
	Filter  *finding.Filter
	Display Display
	// IDs is shared by the harnesses of a project.
	IDs *finding.IDs
}

// Display shows a session to its user. Its methods are called from any goroutine.
type Display interface {
	Update(store.Stats)
	// Finding hears of a new finding, or one whose severity was raised.
	Finding(*store.Finding)
	Note(string)
}
