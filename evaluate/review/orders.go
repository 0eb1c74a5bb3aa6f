package review

import (
	"github.com/woulddeny/woulddeny/evaluate/report"
	"github.com/woulddeny/woulddeny/internal/stats"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Filter chooses calls. An empty field chooses all.
type Filter struct {
	// Search is a text in a call's arguments, id, tool or agent, and Rule a text in the name of the rule that stops it.
	Search, Rule string
	// Tool and Agent are patterns, and Session is a name.
	Tool, Agent, Session string
	// Change is one of the constants below.
	Change string
	// MayReveal lets the filter read what is masked. Without it, names count as they are shown, and Search is refused.
	MayReveal bool
}

// Any reports whether the filter leaves any call out.
func (f Filter) Any() bool { return f.Search+f.Rule+f.Tool+f.Agent+f.Session+f.Change != "" }

// How a call's answer may differ from the baseline's.
const (
	NewlyDenied  = "denied"
	NewlyAllowed = "allowed"
	NewlyAsked   = "asked"
)

// Page is the calls of a group or a session from Offset on, of which it has Total.
type Page struct {
	Calls         []Call
	Offset, Total int
}

// Group is calls that usually deserve the same label.
type Group struct {
	ID string
	// Rule is empty for the calls that the candidate allows.
	Rule   string
	Tool   string
	Reason string
	Path   string
	Shape  string
	// Only names the mode that denies the calls, if the other does not.
	Only string
	// Asked says that the rule asks a person, and denies nothing.
	Asked bool
	// Place is the rule's file and line, if it has any.
	Place string
	// Apart says how the calls differ from those of the groups that are otherwise described alike.
	Apart []string
	// Before is what the baseline's rules did with the calls, the most frequent first.
	Before []Before
	Counts
}

// Before is the calls of a group to which the baseline gives one answer, by one rule.
type Before struct {
	report.Ruling
	Calls int
}

// Counts says how far the labelling of a group has got.
type Counts struct {
	Calls      int
	Benign     int
	Harmful    int
	Unreviewed int
	// Awaited were drawn for a sample and have no label yet. Estimated are covered by a finished sample.
	Awaited   int
	Estimated int
	// HarmfulShare is what the sample says of the Estimated calls.
	HarmfulShare stats.Interval
	// Seen stands for exactly which calls have which label.
	Seen string
}

// Call is a call as a reviewer sees it.
type Call struct {
	report.Example
	Key      string
	Label    string
	Decision string
	Result   string
	Agent    string
	// Request is what the person wrote before the call.
	Request string
	// OriginKey is that of the call that Origin names, and Passage the part of its result that has the value.
	OriginKey, Passage string
	// Action is the candidate's, and Was the baseline's.
	Action toolcall.Action
	Was    toolcall.Action
	// WasBy is the baseline's rule with its place, if it names one.
	WasBy string
	// Cut says that the arguments go on.
	Cut bool
	// Drawn says that a sample waits for its label.
	Drawn bool
	Marks [][]report.Piece
}

// Order asks for labels: a File of them, or a Label for one Key, a Group, some IDs or a pattern.
type Order struct {
	Label string
	// Source says who gives the label.
	Source           string
	File, Key, Group string
	// Seen, if set, must still be that of the Group.
	Seen string
	// Relabel gives the Label to the Group's calls that have the other one, and not to those that have none.
	Relabel bool
	// IDs are calls' ids or keys.
	IDs []string
	// Session and Tool narrow IDs. Without IDs, the four are a pattern.
	Session, Tool, Reason, Path string
}

// HasPattern reports whether the order picks calls by their session, tool or denial.
func (o Order) HasPattern() bool { return o.Session+o.Tool+o.Reason+o.Path != "" }

// Receipt is what came of an order.
type Receipt struct {
	// Calls is how many got a label, and Step is the number by which to undo that.
	Calls    int
	Step     int64
	Warnings []string
}
