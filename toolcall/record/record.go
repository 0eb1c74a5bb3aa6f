// Package record gives calls their identity, and packs them for the stream.
//
// A batch has a format of its own, not JSON, so that the stages after the first neither parse nor copy a call.
// BenchmarkDecode shows what that buys.
package record

import (
	"cmp"
	"hash/fnv"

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
	// Fingerprints is [NotKept] as one text, which is empty in most records.
	Fingerprints string
	// Repeat is known only while the source is read. A batch does not carry it.
	Repeat Repeat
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

// seal sets Digest, using buf as scratch space.
func (r *Record) seal(buf []byte) []byte {
	buf = r.appendContent(buf[:0])
	r.Digest = int64(xxh3.Hash(buf))
	return buf
}
