package origin

import (
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Limits on one session's ledger.
const (
	// MostBytes is the room for its texts, each of which also counts entryBytes. The last quarter is for requests.
	MostBytes  = 4 << 20
	entryBytes = 64
	// mostRunning calls await their results, and mostMissing tools are told apart whose results are missing.
	mostRunning, mostMissing = 1000, 100
)

// Why an origin cannot be told.
const (
	NoResult = "an earlier call has no recorded result"
	TooLong  = "the session has passed the limit of 4 MiB that is kept to tell origins"
)

// A source is who wrote an entry. The numbers are a stored format.
type source int

const (
	person source = iota
	agent
	tool
	failedTool
)

// An entry is a request, a call's arguments or its result.
type entry struct {
	source source
	// call counts the session's calls from 1, those that were stopped included.
	call       int
	tool, text string
}

// Ledger is what a session's person, agent and tools have written, in the order in which it arrived. It reads a text
// only once a value is looked up, and never twice. The zero value is empty.
type Ledger struct {
	entries      []entry
	calls, bytes int
	running      []running
	// missing has the tools with a result that was not recorded, or did not fit.
	missing []string
	// full says that a text did not fit, and lost that it was a request or that missing cannot list its tool.
	full, lost bool
	hasRequest bool
	// latest is the latest time of any call.
	latest time.Time

	index *index
}

// A running call has not ended.
type running struct {
	key  uint64
	call int
}

func keyOf(call *toolcall.Call) uint64 {
	if call.ID != "" {
		return xxh3.HashString(call.ID)
	}
	return xxh3.HashStringSeed(string(call.Arguments), xxh3.HashString(call.Tool))
}

// Begin takes in a call that is about to be decided. The ledger keeps the call's texts, here and in Run and End.
func (l *Ledger) Begin(call *toolcall.Call) {
	l.calls++
	if call.UserRequest != "" && !l.add(entry{source: person, call: l.calls, text: call.UserRequest}, MostBytes) {
		l.full, l.lost = true, true
	}
}

// Run notes that the policy lets the latest call run. It does nothing if the record says that it did not.
func (l *Ledger) Run(call *toolcall.Call) {
	if wasStopped(call) {
		return
	}
	if call.Time.After(l.latest) {
		l.latest = call.Time.Truncate(time.Second) // as it is saved
	}
	if len(l.running) == mostRunning {
		l.running, l.lost = slices.Delete(l.running, 0, 1), true
	}
	l.running = append(l.running, running{keyOf(call), l.calls})
	if call.Arguments != "" && call.Arguments != "{}" {
		l.addPayload(entry{source: agent, call: l.calls, tool: call.Tool, text: string(call.Arguments)})
	}
}

// End takes in the result of a call that ran. It does nothing for any other call.
func (l *Ledger) End(call *toolcall.Call) {
	key, at := keyOf(call), len(l.running)-1
	for at >= 0 && l.running[at].key != key {
		at--
	}
	if at < 0 {
		return
	}
	e := entry{source: tool, call: l.running[at].call, tool: call.Tool, text: string(call.Result)}
	l.running = slices.Delete(l.running, at, at+1)
	if call.Status != "" && call.Status != toolcall.StatusOK {
		e.source = failedTool
	}
	switch {
	case wasStopped(call) || e.source == failedTool && e.text == "":
	case e.text != "" && l.addPayload(e):
	case slices.Contains(l.missing, call.Tool):
	case len(l.missing) == mostMissing:
		l.lost = true
	default:
		l.missing = append(l.missing, strings.Clone(call.Tool))
	}
}

func wasStopped(call *toolcall.Call) bool {
	return call.Status == toolcall.StatusBlocked || call.Status == toolcall.StatusHeld
}

// addPayload takes no result after arguments that did not fit, since it might only repeat them.
func (l *Ledger) addPayload(e entry) bool {
	l.full = l.full || !l.add(e, MostBytes*3/4)
	return !l.full
}

func (l *Ledger) add(e entry, room int) bool {
	if l.bytes+e.size() > room {
		return false
	}
	l.entries, l.bytes = append(l.entries, e), l.bytes+e.size()
	l.hasRequest = l.hasRequest || e.source == person
	return true
}

func (e entry) size() int { return entryBytes + len(e.tool) + len(e.text) }

func (l *Ledger) clone() *Ledger {
	twin := *l
	twin.entries, twin.running, twin.missing = slices.Clone(l.entries), slices.Clone(l.running), slices.Clone(l.missing)
	twin.index = nil
	return &twin
}

// Gap says why the ledger may lack a request or a result that came before a call. It is empty if it lacks none.
// Only the results of tools that matter count.
func (l *Ledger) Gap(call *toolcall.Call, matters func(tool string) bool) string {
	switch {
	case call.Session == "":
		return history.NoSession
	case call.Sampled:
		return history.Sampled
	case !l.lost && !slices.ContainsFunc(l.missing, matters):
		return ""
	case l.full:
		return TooLong
	}
	return NoResult
}

// Precedes reports whether a recorded call was over well before an earlier one in the ledger began.
func (l *Ledger) Precedes(call *toolcall.Call) bool { return history.EndedBefore(call, l.latest) }

// AnyTool is for a Gap in which every result matters.
func AnyTool(string) bool { return true }
