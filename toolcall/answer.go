package toolcall

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/naming"
)

// answers are the words in which gateways take a decision. A logged answer and its replay must be read alike.
var answers = map[Action][]string{
	Allow: {
		"allow", "allowed", "permit", "permitted", "authorized",
		"approve", "approved", "accept", "pass", "warn", "audit",
	},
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

var (
	// neutralKeys hold a decision, and do not say which.
	neutralKeys = []string{"decision", "result", "verdict", "action", "effect", "outcome"}
	// remarkKeys are answers as words, but in a name they stand for something beside the decision.
	remarkKeys = []string{"warn", "audit", "prompt"}
)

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
// allow_tool or is_denied. Without one it is Unknown.
func MeaningOfName(name string) Action {
	for _, word := range append([]string{name}, naming.Words(name)...) {
		if action := MeaningOfWord(word); action != Unknown && !slices.Contains(remarkKeys, word) {
			return action
		}
	}
	return Unknown
}

// IsAnswerKey reports whether an object's member of this name bears on the decision that the object holds.
func IsAnswerKey(key string) bool {
	return slices.Contains(neutralKeys, key) || MeaningOfWord(key) != Unknown && !slices.Contains(remarkKeys, key)
}

// MeaningOfAnswer reads a rule's value: a boolean, a list of denials, a word, or an object that holds one of those.
// Named is the rule's MeaningOfName, since true is a refusal for one rule and a permission for another.
// An undefined value is empty. Gateways differ in what they make of that, unless the rule's name tells.
func MeaningOfAnswer(named Action, value JSON) Action {
	if value == "" && named != Unknown {
		value = "false"
	}
	return meaningOf(named, gjson.Parse(string(value)))
}

func meaningOf(named Action, value gjson.Result) Action {
	if named == Unknown && value.IsArray() {
		named = Deny
	}
	switch {
	case value.Type == gjson.Null || value.Type == gjson.Number:
		return Unknown
	case named == Deny || named == Ask:
		if hasMessages(value) {
			return named
		}
		return Allow
	case value.Type == gjson.True:
		return Allow
	case value.Type == gjson.False:
		return Deny
	case value.IsObject():
		return meaningOfObject(value)
	}
	return MeaningOfWord(value.Str)
}

func hasMessages(value gjson.Result) bool {
	if value.IsObject() { // `deny[msg] if` makes each message a key
		holds := func(member gjson.Result) bool { return member.Type != gjson.False }
		return slices.ContainsFunc(value.Get("@values").Array(), holds)
	}
	return value.Type == gjson.True || value.Str != "" || value.IsArray() && value.Get("0").Exists()
}

// meaningOfObject gives the strictest of an object's answers. "requires_approval": false allows nothing by itself,
// and "allow": false beside a request for approval means not yet.
func meaningOfObject(object gjson.Result) Action {
	said := map[Action]bool{}
	refused := false
	for key, member := range object.Map() {
		named := MeaningOfWord(key)
		if !IsAnswerKey(key) || named == Unknown && member.IsArray() {
			continue
		}
		switch found := meaningOf(named, member); {
		case found == Unknown && key == "action": // it may echo the call
		case found == Allow && named == Ask:
		case found == Deny && named == Allow:
			refused = true
		default:
			said[found] = true
		}
	}
	switch {
	case said[Deny] || refused && !said[Ask]:
		return Deny
	case said[Unknown]:
		return Unknown
	case said[Ask]:
		return Ask
	case said[Allow]:
		return Allow
	}
	return Unknown
}
