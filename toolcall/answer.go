package toolcall

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/naming"
)

// answers are the words in which gateways take a decision. A logged answer and its replay must be read alike.
var answers = map[Action][]string{
	Allow: {"allow", "allowed", "permit", "permitted", "approve", "approved", "accept", "pass", "warn", "audit"},
	Ask: {
		"ask", "escalate", "review", "confirm", "prompt", "approval", "require_approval", "requires_approval",
		"needs_approval", "approval_required", "user_approval", "step_up",
	},
	Deny: {
		"deny", "denied", "denials", "block", "blocked", "forbid", "forbidden", "reject", "rejected", "refuse",
		"violation", "violations",
	},
}

var underscores = strings.NewReplacer("-", "_", " ", "_")

// IsNeutralName reports whether a rule or key of this name holds a decision, and does not say which.
func IsNeutralName(name string) bool {
	return slices.Contains([]string{"decision", "result", "verdict", "action", "effect", "outcome"}, name)
}

// MeaningOfWord is the action that a gateway's policy means by a word, or Unknown.
func MeaningOfWord(word string) Action {
	word = underscores.Replace(strings.ToLower(word))
	for action, words := range answers {
		if slices.Contains(words, word) {
			return action
		}
	}
	return Unknown
}

// MeaningOfName is the action that a rule stands for when it holds. Its first word that is an answer tells, as in
// allow_tool or is_denied. Without one it is Allow, as is usual in Rego.
func MeaningOfName(name string) Action {
	for _, word := range append([]string{name}, naming.Words(name)...) {
		if action := MeaningOfWord(word); action != Unknown {
			return action
		}
	}
	return Allow
}
