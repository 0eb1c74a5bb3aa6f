package policy

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// A policy that was made from some traffic passes that traffic by construction. So its file has a note, in a comment,
// with short hashes of the calls that it would not allow had it been made without their session. A replay marks the
// outcomes of those calls, and the metrics count them as the note says.

// Fit gathers such a note. The zero value has no calls.
type Fit struct {
	// met is a sample of all the calls, by which the traffic is known again.
	met, fragile []Mark
}

// Mark stands for a call, whatever file or format it comes from.
type Mark uint64

const (
	markBytes   = 6
	mostMet     = 8
	mostFragile = 2000
)

// MarkOf hashes a call's session (or else its id), its tool and the ASCII letters and digits of its arguments, which
// do not change with spacing, escapes or the order of keys.
func MarkOf(call *toolcall.Call) Mark {
	owner := call.Session
	if owner == "" {
		owner = call.ID
	}
	var sum uint64
	for i, text := 0, call.Arguments; i < len(text); i++ {
		switch c := uint64(text[i]); {
		case c == '\\' && i+1 < len(text) && text[i+1] == 'u':
			i += len("u0000")
		case '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z':
			sum += c * c * c
		}
	}
	return Mark(xxh3.HashStringSeed(call.Tool, xxh3.HashStringSeed(owner, sum)) >> (64 - 8*markBytes))
}

// Meet notes a call that the policy is made from.
func (f *Fit) Meet(mark Mark) { f.met = withLowest(f.met, mark, mostMet) }

// Depend notes a call that only its own session makes the policy allow.
func (f *Fit) Depend(mark Mark) { f.fragile = withLowest(f.fragile, mark, mostFragile+1) }

func withLowest(marks []Mark, mark Mark, most int) []Mark {
	at, known := slices.BinarySearch(marks, mark)
	if known || at == most {
		return marks
	}
	marks = slices.Insert(marks, at, mark)
	return marks[:min(most, len(marks))]
}

// Note is one word for a comment. Otherwise is what the policy answers to a call that it does not allow.
func (f *Fit) Note(otherwise toolcall.Action) string {
	if len(f.fragile) > mostFragile {
		otherwise = toolcall.Unknown
	}
	return fmt.Sprintf("woulddeny-fit-1:%s:%s:%s", otherwise, encodeMarks(f.met), encodeMarks(f.fragile))
}

func encodeMarks(marks []Mark) string {
	var packed []byte
	for _, mark := range marks {
		for i := range markBytes {
			packed = append(packed, byte(mark>>(8*i)))
		}
	}
	return base64.RawURLEncoding.EncodeToString(packed)
}

// fitted says for each call of a policy's notes what it counts as.
type fitted map[Mark]toolcall.Action

var fitNote = regexp.MustCompile(`woulddeny-fit-1:(DENY|ASK|UNKNOWN):([\w-]*):([\w-]*)`)

func readFitted(sources []engine.Source) fitted {
	all := fitted{}
	add := func(encoded string, action toolcall.Action) {
		packed, _ := base64.RawURLEncoding.DecodeString(encoded) // a cut note still gives its first marks
		for bytes := range slices.Chunk(packed, markBytes) {
			var mark Mark
			for i, b := range bytes {
				mark |= Mark(b) << (8 * i)
			}
			if all[mark] == "" || action != toolcall.Allow {
				all[mark] = action
			}
		}
	}
	for _, source := range sources {
		for _, note := range fitNote.FindAllStringSubmatch(source.Text, -1) {
			add(note[2], toolcall.Allow)
			add(note[3], toolcall.Action(note[1]))
		}
	}
	return all
}

// mark sets Fitted in the answer's outcomes, if the notes have the call.
func (f fitted) mark(call *toolcall.Call, answer *engine.Answer, outcomes *engine.Outcomes) {
	action := f[MarkOf(call)]
	if action == "" {
		return
	}
	for _, decision := range []*engine.Decision{&answer.Monitor, &answer.Enforce} {
		marked := *decision.Outcome
		marked.Fitted = action
		decision.Outcome = outcomes.Intern(&marked)
	}
}
