package record

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// SpanField starts the other fields of a call that was read from a span. The span names such a call,
// because its session may only be learnt from a parent that a growing file gains later.
const SpanField = `{"span":`

// Repeat tells what it means that a record says what an earlier one of its source does.
type Repeat uint8

const (
	// NoRepeat is a call of its own.
	NoRepeat Repeat = iota
	// SameCall is a call that was logged again, or its end. It has the identity of its first record.
	SameCall
	// MaybeSameCall counts as a call of its own, though it may have been logged again.
	MaybeSameCall
	// LookAlike is a MaybeSameCall without id, time or session, which is often alike by chance.
	LookAlike
)

// Namer gives the calls of one source their identity.
type Namer struct {
	source string
	seen   map[uint64]sightings
	// later has the occurrence of each record but the first of its name, by the Digest that it would have as the first.
	later map[int64]uint32
	// reused has the latest calls of each name that more than one record has.
	reused map[uint64][]outline
	name   []byte
	buf    []byte
	args   []byte
}

// sightings are the records of one name.
type sightings struct {
	count uint32
	// firstDigest is cut short, since every call has an entry.
	firstDigest uint32
	first       outline
}

// NewNamer starts counting occurrences in a source, whose name must be the same on every read.
func NewNamer(source string) *Namer {
	return &Namer{
		source: source, seen: map[uint64]sightings{}, later: map[int64]uint32{}, reused: map[uint64][]outline{},
	}
}

// Name sets Slot, Key, Digest and Repeat, and the ID of a call that has none.
func (n *Namer) Name(r *Record) {
	// A call that is logged again is the same call, whichever turns and request go with each of its records.
	extra, request := r.Extra, r.UserRequest
	r.Extra, r.UserRequest = toolcall.WithoutTurns(extra), ""
	n.nameCall(r)
	if r.Extra != extra || request != "" {
		r.Extra, r.UserRequest = extra, request
		n.buf = r.seal(n.buf)
	}
}

func (n *Namer) nameCall(r *Record) {
	n.args = appendCompact(n.args[:0], string(r.Arguments))
	args := xxh3.Hash(n.args)

	hasID, isSpan := r.ID != "", strings.HasPrefix(string(r.Extra), SpanField)
	n.name = appendTexts(n.name[:0], r.Session, r.ID, r.Tool)
	if isSpan {
		n.name = appendTexts(n.name[:0], gjson.Get(string(r.Extra), "span").Raw, r.Tool)
	} else if !hasID {
		n.name = binary.AppendUvarint(n.name, args)
		if !r.Time.IsZero() {
			n.name = binary.AppendVarint(n.name, r.Time.UnixMicro())
		}
	}
	name := xxh3.Hash(n.name)
	seen := n.seen[name]
	n.identify(r, 0, args, hasID)
	if seen.count == 0 {
		n.seen[name] = sightings{count: 1, firstDigest: uint32(r.Digest), first: outlineOf(r, 0, args)}
		return
	}

	// A repeat uses up an occurrence too, so that the keys of later calls do not depend on its being recognised.
	occurrence := seen.count
	seen.count++
	n.seen[name] = seen
	timed := !r.Time.IsZero()
	earlier, isExact := n.recall(r, seen)
	switch {
	case isExact && (isSpan || hasID && timed):
		occurrence, r.Repeat = earlier, SameCall
	case !isSpan && (hasID || timed):
		calls := n.reused[name]
		if calls == nil {
			calls = []outline{seen.first}
		}
		n.reused[name], occurrence, r.Repeat = place(calls, outlineOf(r, occurrence, args), hasID && IsUniqueID(r.ID))
		if isExact && r.Repeat == NoRepeat && (hasID || r.Session == "") {
			r.Repeat = MaybeSameCall
		}
	case isExact && r.Session == "":
		r.Repeat = LookAlike
	}
	// Nothing is asked about a call that has only a session.
	if !isExact && (isSpan || hasID || r.Session == "") {
		n.later[r.Digest] = occurrence
	}
	n.identify(r, occurrence, args, hasID)
}

// recall finds the occurrence that said exactly what r does.
func (n *Namer) recall(r *Record, seen sightings) (earlier uint32, found bool) {
	if uint32(r.Digest) == seen.firstDigest {
		return 0, true
	}
	earlier, found = n.later[r.Digest]
	return earlier, found
}

// identify makes r an occurrence of the current name.
func (n *Namer) identify(r *Record, occurrence uint32, args uint64, hasID bool) {
	n.buf = binary.AppendUvarint(append(n.buf[:0], n.name...), uint64(occurrence))
	if !hasID {
		r.ID = fmt.Sprintf("c%016x", xxh3.Hash(n.buf))
	}
	if r.Session == "" {
		n.buf = append(n.buf, n.source...)
	}
	r.Slot = int64(xxh3.Hash(n.buf))
	r.Key = int64(xxh3.Hash(binary.AppendUvarint(n.buf, args)))
	n.buf = r.seal(n.buf)
}

// MayLookAlike reports whether the key of a named record may mislead across files: it depends on its file
// for lack of a session, or it has neither a time nor, by the look of it, an id of its producer's.
func (r *Record) MayLookAlike() bool {
	return r.Session == "" || r.Time.IsZero() && len(r.ID) == len("c0123456789abcdef") && r.ID[0] == 'c'
}

// appendCompact evens out spacing and escapes, which differ between producers of the same call.
func appendCompact(out []byte, valid string) []byte {
	if strings.IndexByte(valid, '\\') >= 0 {
		out, _ = jsontext.AppendFormat(out, []byte(valid),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		return out
	}
	// Without escapes, a string ends at the next quote, and only the space between strings has to go.
	for i := 0; i < len(valid); i++ {
		switch c := valid[i]; {
		case c == '"':
			end := i + 1 + strings.IndexByte(valid[i+1:], '"')
			out = append(out, valid[i:end+1]...)
			i = end
		case c > ' ':
			out = append(out, c)
		}
	}
	return out
}
