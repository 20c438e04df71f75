package finding

// State is what replaying a finding showed.
type State string

// The states.
const (
	// Remains means that the saved input still fails there.
	Remains State = "remains"
	// Fixed means that the program has changed and the saved input no longer fails there.
	Fixed State = "fixed"
	// Flaky means that the input did not fail, although the program is the same.
	Flaky State = "flaky"
	// Unverified means that the input did not fail there, but that this proves no fix.
	Unverified State = "unverified"
	// PartlyFixed means that the saved input no longer fails there, but another does.
	PartlyFixed State = "partly-fixed"
	// New is a finding that was made on the way.
	New State = "new"
)

// Replay is what became of a finding when its input ran again.
type Replay struct {
	State State
	// Reason says what evidence an Unverified finding lacks.
	Reason string
	// Output is what the program wrote to standard error.
	Output []byte
}

// Retrial is what solving again at a fixed finding's position came to.
type Retrial struct {
	// Paths counts the paths that were traced, and Reached those that got to the position.
	Paths   int `json:"paths"`
	Reached int `json:"reached"`
	// Undecided counts the tasks at the position that the solver gave up on.
	Undecided int `json:"undecided"`
	// Cut is set if time or the bound on paths ran out first.
	Cut bool `json:"cut"`
}
