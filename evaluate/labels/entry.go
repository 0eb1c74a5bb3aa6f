package labels

import (
	"cmp"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
)

// Entry labels the call with an ID or Key, or else every call that its patterns match.
type Entry struct {
	ID, Key, Session, Tool string
	Agent, Reason, Path    string
	Label, Source          string
	// Place is file and line.
	Place string
}

// name is the key or id of the one call that the entry is for. A pattern has none.
func (e *Entry) name() string { return cmp.Or(e.Key, e.ID) }

func (e *Entry) isPattern() bool { return e.name() == "" }

// fitsNamed reports whether a call that has the entry's name is the one meant. A key is unique, but an id may not be.
func (e *Entry) fitsNamed(session, tool string, masker *mask.Masker) bool {
	if e.Key != "" {
		return true
	}
	return fits(e.Session, session, masker) && fits(e.Tool, tool, masker)
}

// fits reports whether a label that gives this session or tool, or none, can mean name. An export may have masked it.
func fits(given, name string, masker *mask.Masker) bool {
	if given == "" || given == name {
		return true
	}
	return mayBeMasked(given) && given == masker.Name(name)
}

// mayBeMasked is a cheap test that spares masking most names: every masked name has a tilde.
func mayBeMasked(name string) bool { return strings.Contains(name, "~") }
