package labels

import (
	"cmp"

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
func (e *Entry) fitsNamed(key int64, id, session, tool string) bool {
	if e.Key != "" {
		return true
	}
	named := fits(e.ID, id) || e.ID == KeyText(key) // the command line takes a key in place of an id
	return named && fits(e.Session, session) && fits(e.Tool, tool)
}

// fits reports whether a label that gives this session or tool, or none, can mean name. An export may have masked it.
func fits(given, name string) bool {
	return given == "" || given == name || mask.StandsFor(given, name)
}

// lookupName is what an entry is filed under. Of a masked id that is the tag, which no policy's detectors change.
func (e *Entry) lookupName() string { return cmp.Or(mask.TagIn(e.name()), e.name()) }

// lookupNames is where the entries for a call may be filed.
func lookupNames(id string, key int64, anyMasked bool) []string {
	names := []string{cmp.Or(mask.TagIn(id), id), KeyText(key)}
	if anyMasked {
		names = append(names, mask.Tag(id))
	}
	return names
}
