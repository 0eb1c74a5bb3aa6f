// Package record gives calls their identity, and packs them for the stream.
package record

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Record is a call with its identity and its place in the traffic.
type Record struct {
	toolcall.Call
	// Slot comes from session (else source), id (else arguments), tool and occurrence.
	// Key adds the arguments, so that an id reused in another file stays another call,
	// while a record without arguments can still find its call by Slot.
	Slot, Key int64
	// Digest is a hash of Key and all that the record says.
	Digest int64
	// Seq is traffic order.
	Seq    int64
	Source string
	Line   int64
}

// LiveSource is the source of every call that serve has taken, also if a file has it too.
const LiveSource = "live"

// Group is the same for the calls of a session. A call without one is a session of its own.
func (r *Record) Group() int64 {
	if r.Session == "" {
		return r.Slot
	}
	return SessionGroup(r.Session)
}

// SessionGroup is the Group of a session's calls.
func SessionGroup(session string) int64 { return int64(xxh3.HashString(session)) }

// Partition is FNV-1a of the session, modulo count.
func (r *Record) Partition(count int) int {
	h := fnv.New32a()
	_, _ = h.Write([]byte(cmp.Or(r.Session, r.ID)))
	return int(h.Sum32() % uint32(count))
}

// SpanField starts the other fields of a call that was read from a span. The span names such a call,
// because its session may only be learnt from a parent that a growing file gains later.
const SpanField = `{"span":`

// Namer gives the calls of one source their identity.
type Namer struct {
	source string
	seen   map[uint64]uint32
	buf    []byte
	args   []byte
}

// NewNamer starts counting occurrences in a source, whose name must be the same on every read.
func NewNamer(source string) *Namer { return &Namer{source: source, seen: map[uint64]uint32{}} }

// Name sets Slot, Key and Digest, and the ID of a call that has none.
func (n *Namer) Name(r *Record) {
	n.args = appendCompact(n.args[:0], string(r.Arguments))
	args := xxh3.Hash(n.args)

	n.buf = appendTexts(n.buf[:0], r.Session, r.ID, r.Tool)
	if strings.HasPrefix(string(r.Extra), SpanField) {
		n.buf = appendTexts(n.buf[:0], gjson.Get(string(r.Extra), "span").Raw, r.Tool)
	} else if r.ID == "" {
		n.buf = binary.AppendUvarint(n.buf, args)
		if !r.Time.IsZero() {
			n.buf = binary.AppendVarint(n.buf, r.Time.UnixMicro())
		}
	}
	name := xxh3.Hash(n.buf)
	n.buf = binary.AppendUvarint(n.buf, uint64(n.seen[name]))
	n.seen[name]++
	if r.ID == "" {
		r.ID = fmt.Sprintf("c%016x", xxh3.Hash(n.buf))
	}
	if r.Session == "" {
		n.buf = append(n.buf, n.source...)
	}
	r.Slot = int64(xxh3.Hash(n.buf))
	r.Key = int64(xxh3.Hash(binary.AppendUvarint(n.buf, args)))
	n.buf = r.seal(n.buf)
}

// appendCompact evens out spacing and escapes, which differ between producers of the same call.
func appendCompact(out []byte, valid string) []byte {
	if strings.IndexByte(valid, '\\') >= 0 {
		out, _ = jsontext.AppendFormat(out, []byte(valid), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		return out
	}
	for i := 0; i < len(valid); i++ {
		if c := valid[i]; c == '"' {
			end := i + 1 + strings.IndexByte(valid[i+1:], '"')
			out, i = append(out, valid[i:end+1]...), end
		} else if c > ' ' {
			out = append(out, c)
		}
	}
	return out
}

// seal sets Digest, using buf as scratch space.
func (r *Record) seal(buf []byte) []byte {
	buf = r.appendContent(buf[:0])
	r.Digest = int64(xxh3.Hash(buf))
	return buf
}

// Merge folds the records of one slot, in traffic order, into calls. A later
// record adds to or corrects the call with its key; one without arguments fits any.
func Merge(records []Record) []Record {
	var calls []Record
next:
	for _, later := range records {
		for i := range calls {
			if call := &calls[i]; (call.Key == later.Key || call.Arguments == "" || later.Arguments == "") && !call.apartFrom(later) {
				call.absorb(later)
				continue next
			}
		}
		calls = append(calls, later)
	}
	return calls
}

// apartFrom tells another day's use of the same ids from a later word on the same call.
func (r *Record) apartFrom(other Record) bool {
	return !r.Time.IsZero() && !other.Time.IsZero() && r.Time.Sub(other.Time).Abs() > 10*time.Minute
}

func (r *Record) absorb(later Record) {
	r.Session = later.Session // it can differ only for a span
	if r.Arguments == "" {
		r.Arguments, r.Key = later.Arguments, later.Key
	}
	if later.Source == LiveSource {
		r.Source, r.Line = later.Source, later.Line
	}
	if r.Time.IsZero() {
		r.Time = later.Time
	}
	r.Agent, r.Server, r.Principal = cmp.Or(later.Agent, r.Agent), cmp.Or(later.Server, r.Server), cmp.Or(later.Principal, r.Principal)
	r.Result, r.Status, r.Label = cmp.Or(later.Result, r.Result), cmp.Or(later.Status, r.Status), cmp.Or(later.Label, r.Label)
	r.DurationMS, r.CostUSD = cmp.Or(later.DurationMS, r.DurationMS), cmp.Or(later.CostUSD, r.CostUSD)
	r.TaskSuccess, r.Handoff = cmp.Or(later.TaskSuccess, r.TaskSuccess), cmp.Or(later.Handoff, r.Handoff)
	r.Protocol, r.Live, r.Extra = cmp.Or(later.Protocol, r.Protocol), cmp.Or(later.Live, r.Live), cmp.Or(later.Extra, r.Extra)
	r.seal(nil)
}
