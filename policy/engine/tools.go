package engine

import (
	"fmt"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Lister is an Engine whose policy is a list of rules.
type Lister interface {
	Rules() []Rule
}

// Rule describes one rule of a policy.
type Rule struct {
	// ID is how decisions name the rule.
	ID   string
	File string
	Line int
	// Tools are the patterns of tool names that the rule mentions.
	Tools []string
	// Action is what the rule answers when it matches. Empty means DENY.
	Action toolcall.Action
	// Text is the rule's meaning on one line. It does not change with the rule's place or layout.
	Text string
	// Arguments are the names, or dotted paths, of the arguments that the rule mentions.
	Arguments []string
	// Claims are those of the principal that the rule reads, each with all the names that it may have.
	Claims [][]string
	// Constants are the strings and numbers that the rule compares arguments with, such as limits, paths and commands.
	Constants []string
	// AppliesTo reports whether the rule looks at the calls of a tool.
	AppliesTo func(tool string) bool
	// Late says that the rule is asked after the others, wherever it stands in the list.
	Late bool
	// Session says that the rule is known to read earlier calls.
	Session bool
}

// Linter is an Engine that can find what is valid in its policy but probably not meant.
type Linter interface {
	// Warnings are what a report should say of the whole policy, whatever the traffic.
	Warnings() []string
	// Lint finds the problems of single rules.
	Lint() []Problem
}

// Problem is something valid in a policy that is probably not meant.
type Problem struct {
	File string
	// Line and Rule are zero for a problem of the whole policy.
	Line    int
	Rule    string
	Message string
}

// String starts with the problem's place.
func (p Problem) String() string {
	if p.Rule == "" {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Rule, p.Message)
}

// Explainer is an Engine that can tell, line by line, how it came to its decision on a session's first call.
// A nil masker hides nothing.
type Explainer interface {
	Explain(call *toolcall.Call, decision toolcall.Decision, masker *mask.Masker) []string
}

// SessionExplainer is an Explainer that can do so for a later call, given the recorded ones before it.
type SessionExplainer interface {
	ExplainAfter(earlier []toolcall.Call, call *toolcall.Call, decision toolcall.Decision, masker *mask.Masker) []string
}

// Comparer is an Engine that can list how it departs from an earlier policy. It gives nothing for another language.
type Comparer interface {
	Since(before Engine) []Difference
}

// Difference is one way in which a policy departs from another.
type Difference struct {
	// Rule is a rule's ID, or a top-level key.
	Rule string `json:"rule"`
	// Kind is added, removed or changed.
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// Doubter is an Engine that knows what a replay cannot show of its policy, or of the change from an earlier one.
// Before is of any language, and nil if the user has named no baseline.
type Doubter interface {
	Doubts(before Engine) []Doubt
}

// Surveyor is an Engine that has doubts which depend on the traffic, such as a field that it reads and no call has.
type Surveyor interface {
	Survey() Survey
}

// Survey is shown the calls in any order, and belongs to one goroutine. Its doubts are about those seen so far.
type Survey interface {
	See(call *toolcall.Call)
	Doubts() []Doubt
}

// Doubt is something that a person must mend or accept before a go. Those with the same Remedy are one finding.
type Doubt struct {
	// Text says what it is, in a sentence without its full stop. Remedy says what to do about it.
	Text   string `json:"text"`
	Remedy string `json:"remedy"`
	// Meaning changes whenever the thing does that Text names, and not with its place or layout. It is not stored.
	Meaning string `json:"-"`
}

// Detecting is an Engine with patterns of its own for personal data and secrets, which reports must mask too.
type Detecting interface {
	DetectorTables() detect.Tables
}

// Exporter is an Engine whose policy another enforcer can apply.
type Exporter interface {
	// Export writes the policy for the target, and refuses what the target cannot enforce.
	Export(target string) (string, error)
	// ExportedAs is the digest that the enforcer it was exported from gives the policy, if there is one.
	ExportedAs() string
}
