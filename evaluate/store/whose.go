package store

import (
	"slices"

	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Whose names the sessions to erase: these, and every one in which one of these principals made a call.
type Whose struct{ Sessions, Principals []string }

// Erased is the stored traffic that belongs to them.
type Erased struct {
	Calls int64
	// Sessions has each one's Record.Group.
	Sessions []int64
}

// SessionKeys adds the named sessions to those found. One without a stored call may still wait in a spool.
func (w Whose) SessionKeys(found Erased) []int64 {
	keys := slices.Clone(found.Sessions)
	for _, name := range w.Sessions {
		keys = append(keys, record.SessionGroup(name))
	}
	return keys
}
