package decided

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Packed is a Call in less than half of the memory, for one who keeps all calls of a run.
type Packed struct {
	*Common
	Session, Seq, Record, Key int64
	Time                      time.Time
	// Label starts as the record's own, and may be changed.
	Label Label
	took  []time.Duration
	// optional is nil if the call has none of those fields.
	optional *optionalFields
}

// Common is the part of a call that many others share.
type Common struct {
	traits
	// Answers are without Took.
	Answers []Answer
}

// traits can be compared, since success and handoff come from sharedBool.
type traits struct {
	Tool, Agent, status      string
	recorded                 Label
	success, handoff         *bool
	hasSession, handleIssued bool
	coding                   *Coding
}

var sharedBools = map[bool]*bool{false: new(false), true: new(true)}

// sharedBool gives equal values the same address.
func sharedBool(b *bool) *bool {
	if b == nil {
		return nil
	}
	return sharedBools[*b]
}

type optionalFields struct {
	cost, duration *float64
	protocol       *toolcall.Protocol
	live           *toolcall.Live
	turns          *Turns
}

// Relabel applies the labels that were given later to the record's own, as [Call.Relabel] does.
func (p *Packed) Relabel(labels map[int64]Label) { p.Label = relabelled(p.recorded, p.Key, labels) }

// Unpack overwrites a call, and reuses the room of its answers.
func (p *Packed) Unpack(c *Call) {
	*c = Call{
		Session: p.Session, Seq: p.Seq, Record: p.Record, Key: p.Key, Time: p.Time, Label: p.Label,
		Tool: p.Tool, Agent: p.Agent, Status: p.status, Success: p.success, Handoff: p.handoff,
		HasSession: p.hasSession, HandleIssued: p.handleIssued, Coding: p.coding,
		Answers: append(c.Answers[:0], p.Answers...),
	}
	for i, took := range p.took {
		c.Answers[i].Took = took
	}
	if o := p.optional; o != nil {
		c.Cost, c.Duration, c.Protocol, c.Live, c.Turns = o.cost, o.duration, o.protocol, o.live, o.turns
	}
}

// A Packer packs the calls of one run. The zero value is ready.
type Packer struct {
	known map[commonKey]*Common
	hash  maphash.Hash
	// untimed and block are room for a call's answers and for many calls' times.
	untimed []Answer
	block   []time.Duration
}

// A commonKey tells one Common from another, but for answers with the same hash.
type commonKey struct {
	traits
	answers uint64
}

// Pack keeps nothing of the call that the store reuses.
func (k *Packer) Pack(c *Call) Packed {
	const callsPerBlock = 1024
	if cap(k.block)-len(k.block) < len(c.Answers) {
		k.block = make([]time.Duration, 0, callsPerBlock*len(c.Answers))
	}
	start := len(k.block)
	k.untimed = k.untimed[:0]
	for _, answer := range c.Answers {
		k.block = append(k.block, answer.Took)
		answer.Took = 0
		k.untimed = append(k.untimed, answer)
	}
	p := Packed{
		Common:  k.common(c, k.untimed),
		Session: c.Session, Seq: c.Seq, Record: c.Record, Key: c.Key, Time: c.Time, Label: c.Label,
		took: k.block[start:],
	}
	if c.Turns != nil {
		c.Turns.detach()
	}
	if optional := (optionalFields{c.Cost, c.Duration, c.Protocol, c.Live, c.Turns}); optional != (optionalFields{}) {
		p.optional = new(optional)
	}
	return p
}

func (k *Packer) common(c *Call, answers []Answer) *Common {
	const mostKnown = 100_000
	k.hash.Reset()
	for _, answer := range answers {
		maphash.WriteComparable(&k.hash, answer)
	}
	key := commonKey{answers: k.hash.Sum64(), traits: traits{
		Tool: c.Tool, Agent: c.Agent, status: c.Status, recorded: c.Label,
		success: sharedBool(c.Success), handoff: sharedBool(c.Handoff),
		hasSession: c.HasSession, handleIssued: c.HandleIssued, coding: c.Coding,
	}}
	if known := k.known[key]; known != nil && slices.Equal(known.Answers, answers) {
		return known
	}
	if k.known == nil || len(k.known) == mostKnown {
		k.known = map[commonKey]*Common{}
	}
	key.Tool, key.Agent, key.status = strings.Clone(c.Tool), strings.Clone(c.Agent), strings.Clone(c.Status)
	k.known[key] = &Common{traits: key.traits, Answers: slices.Clone(answers)}
	return k.known[key]
}
