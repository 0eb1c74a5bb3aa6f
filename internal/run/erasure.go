package run

// Whose names the sessions to erase: these, and every one in which one of these principals made a call.
type Whose struct{ Sessions, Principals []string }

// Erased is the stored traffic that belongs to them.
type Erased struct {
	Calls int64
	// Sessions has each one's Record.Group.
	Sessions []int64
}
