package engine

import (
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Editor is an Engine that can propose loosening edits, and make them in its text.
type Editor interface {
	NewProposer() Proposer
	// Rewrite returns the policy's files with the edits made.
	Rewrite(edits []Edit) ([]Source, error)
	// RemembersSessions reports whether each session needs a memory of its own even where all calls come in one order.
	RemembersSessions() bool
	// BeyondAG2 names what the policy uses that AG2's TealTiger does not have.
	BeyondAG2() []string
}

// Proposer follows traffic in order, and answers denials with edits.
type Proposer interface {
	// See notes a call, denied or not.
	See(call *toolcall.Call)
	// Propose lists the edits of which each might keep a rule from matching the call that was seen last.
	// cost is the session's after that call in MONITOR.
	Propose(call *toolcall.Call, match toolcall.Match, cost float64) []Edit
	// Reset forgets the calls seen.
	Reset()
}

// PathSeparator joins an Edit's Paths.
const PathSeparator = "\x00"

// Edit is one change to one rule. It is comparable, so that denials can be grouped by the edit that answers them.
type Edit struct {
	Kind string
	// Rule is the rule's ID, and Line its place.
	Rule string
	Line int
	// Phrase describes the edit, with {rule}, {tool}, {paths}, {from}, {to}, {narrowed} and {allows}
	// for its fields.
	Phrase string
	// Tool is a name, or a pattern that the rule lists.
	Tool string
	// Paths are the arguments that the rule stops reading.
	Paths string
	// From and To are set if the edit raises a limit.
	From, To float64
	// Validates says that the rule still reads everything, and only drops look-alikes.
	Validates bool
	// Narrowed are the rules that take the place of the rule, if the edit removes it. Allows are the allow rules
	// that it adds. Both are joined by PathSeparator.
	Narrowed, Allows string
	// KnownSafe says that the edit only adds rules which are known to be safe, so that it needs no labels.
	KnownSafe bool
	// Family is shared by edits that allow the same calls more or less widely. The widest has the Narrowness 0.
	Family     string
	Narrowness int
	// Caveat says what the edit opens beyond the calls in the traffic.
	Caveat    string
	BeyondAG2 bool
}

// Describe words the edit, masking what came from the traffic.
func (e Edit) Describe(masker *mask.Masker) string {
	return strings.NewReplacer(
		"{rule}", masker.Name(e.Rule),
		"{tool}", masker.Name(e.Tool),
		"{paths}", strings.Join(masker.Names(strings.Split(e.Paths, PathSeparator)), ", "),
		"{narrowed}", strings.Join(masker.Names(Split(e.Narrowed)), ", "),
		"{allows}", strings.Join(masker.Names(Split(e.Allows)), ", "),
		"{from}", Decimal(e.From),
		"{to}", Decimal(e.To),
	).Replace(e.Phrase)
}

// Split gives the items of one of an Edit's lists.
func Split(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, PathSeparator)
}

// Decimal writes a number without an exponent.
func Decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
