package origin

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/destination"
)

// Place is a field of an earlier result.
type Place struct {
	Tool, Field string
	// Call is its number in the session, from 1.
	Call int
}

// A spot is a field of one of a ledger's entries.
type spot struct {
	entry int
	field string
}

// An index has a part for each question. A part reads the entries that are new when it is asked.
type index struct{ requests, arguments, texts, fields part }

type part struct {
	read    int
	phrases phrases
	// wholes has the places of whole values, by their normal form: the first in each tool and field.
	wholes map[string][]spot
}

// catchUp has a part read the entries that it has not seen.
func (l *Ledger) catchUp(pick func(*index) *part, read func(p *part, at int, e *entry)) *part {
	if l.index == nil {
		l.index = new(index)
	}
	p := pick(l.index)
	for ; p.read < len(l.entries); p.read++ {
		read(p, p.read, &l.entries[p.read])
	}
	return p
}

func (l *Ledger) note(p *part, normal string, at spot) {
	const mostFields = 20
	spots := p.wholes[normal]
	isTwin := func(s spot) bool { return s.field == at.field && l.entries[s.entry].tool == l.entries[at.entry].tool }
	if len(spots) == mostFields || slices.ContainsFunc(spots, isTwin) {
		return
	}
	if p.wholes == nil {
		p.wholes = map[string][]spot{}
	}
	p.wholes[normal] = append(spots, at)
}

// noteText indexes what the person or the agent wrote, with each destination in it.
func (l *Ledger) noteText(p *part, text string, at int) {
	l.noteSpelling(p, text, at)
	if spaced := setApart(text); spaced != text {
		l.noteSpelling(p, spaced, at)
	}
}

func (l *Ledger) noteSpelling(p *part, text string, at int) {
	p.phrases.add(text, spot{entry: at})
	Destinations("", text, func(v Value) { l.note(p, v.Text, spot{entry: at}) })
	destination.LowerCaseAccounts(text, func(normal string) { l.note(p, normal, spot{entry: at}) })
	endsWord := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>()[]{},;", r) }
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		if _, normal, ok := destination.Whole(strings.TrimRight(word, ".!?:")); ok {
			l.note(p, normal, spot{entry: at})
		}
	}
}

// Requested reports whether the person wrote the value. A destination must stand there whole: a request that has
// mary.smith@example.com does not have smith@example.com.
func (l *Ledger) Requested(v Value) bool {
	if !l.hasRequest {
		return false
	}
	p := l.catchUp(func(x *index) *part { return &x.requests }, func(p *part, at int, e *entry) {
		if e.source == person {
			l.noteText(p, e.text, at)
		}
	})
	if v.isDestination() {
		return p.wholes[v.Text] != nil
	}
	_, found := p.phrases.first(v.Text, 0)
	return found
}

// written is the first entry in which the agent gave the value to a tool, or else the number of entries. What a
// result has after that may be the agent's own words, read back.
func (l *Ledger) written(v Value) int {
	p := l.catchUp(func(x *index) *part { return &x.arguments }, func(p *part, at int, e *entry) {
		if e.source == agent {
			eachText(jsontree.Parse(e.text), func(text string) { l.noteText(p, text, at) })
		}
	})
	first := len(l.entries)
	if at, found := p.phrases.first(v.Text, 0); found {
		first = at.entry
	}
	if spots := p.wholes[v.Text]; spots != nil {
		first = min(first, spots[0].entry)
	}
	return first
}

// eachText visits the values in some arguments, and the keys that are data.
func eachText(v jsontree.Value, visit func(text string)) {
	if v.Kind() != jsontree.Object && v.Kind() != jsontree.Array {
		visit(v.Text())
	}
	for item := range v.Items() {
		if v.Kind() == jsontree.Object && !isKeyName(item.Key()) {
			visit(item.Key())
		}
		eachText(item, visit)
	}
}

func (l *Ledger) fieldSpots(v Value) []spot {
	const longestField = 2000
	p := l.catchUp(func(x *index) *part { return &x.fields }, func(p *part, at int, e *entry) {
		if e.source != tool {
			return
		}
		readResult(e.text, func(r *resultReader, text string) {
			if text != "" && len(text) <= longestField {
				l.note(p, Normal(text), spot{at, r.field()})
			}
		})
	})
	if v.Kind == Other {
		return p.wholes[Normal(v.Text)]
	}
	return p.wholes[v.Text]
}

// Fields lists the fields that had the value, whole, before the agent gave it to any tool. They are those of calls
// that succeeded.
func (l *Ledger) Fields(v Value) (places []Place) {
	spots := l.fieldSpots(v)
	if spots == nil {
		return nil
	}
	written := l.written(v)
	for _, s := range spots {
		if s.entry < written {
			places = append(places, l.place(s))
		}
	}
	return places
}

// Quote finds the first free text of a result that had the value, before the agent gave it to any tool.
func (l *Ledger) Quote(v Value) (Place, bool) {
	p := l.catchUp(func(x *index) *part { return &x.texts }, func(p *part, at int, e *entry) {
		if e.source != tool && e.source != failedTool {
			return
		}
		readResult(e.text, func(r *resultReader, text string) {
			if isProse(text) {
				p.phrases.add(destination.Undisguised(text), spot{at, r.field()})
			}
		})
	})
	const wordsAround = 2
	at, found := p.phrases.first(v.Text, wordsAround)
	if !found || at.entry > l.written(v) {
		return Place{}, false
	}
	return l.place(at), true
}

func (l *Ledger) place(s spot) Place {
	return Place{Tool: l.entries[s.entry].tool, Field: s.field, Call: l.entries[s.entry].call}
}

// Describe says where a value that nothing vouches for did come from, and gives that call's number, or 0. It names
// tools and fields, and quotes nothing.
func (l *Ledger) Describe(v Value) (origin string, call int) {
	quote, isQuoted := l.Quote(v)
	fields := l.Fields(v)
	switch written := l.written(v); {
	case isQuoted && fields == nil:
		return fmt.Sprintf("only in the text of %s's result, call %d", quote.Tool, quote.Call), quote.Call
	case isQuoted:
		return fmt.Sprintf("in the text of %s's result, call %d, and in no field that the rule names",
			quote.Tool, quote.Call), quote.Call
	case fields != nil:
		return fmt.Sprintf("only in the field %s of %s's result, call %d, which the rule does not name",
			fields[0].Field, fields[0].Tool, fields[0].Call), fields[0].Call
	case written < len(l.entries):
		e := l.entries[written]
		return fmt.Sprintf("first in what the agent itself gave to %s, call %d", e.tool, e.call), e.call
	case !l.hasRequest:
		return "in no earlier result, and no request was recorded", 0
	}
	return "in no request and no earlier result", 0
}
