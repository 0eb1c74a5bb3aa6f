package described

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// opaAction is what a logged result tells the gateway to do, or Unknown.
func opaAction(query toolcall.Query) toolcall.Action {
	if query.Path == "" {
		return toolcall.Unknown
	}
	isOfResult := func(pointer string) bool { return strings.HasPrefix(pointer+"/", "/result/") }
	for _, pointer := range slices.Concat(query.Erased, query.Masked) {
		if isOfResult(pointer) && (pointer == "/result" || isAnswerKey(strings.Split(pointer, "/")[2])) {
			return toolcall.Unknown
		}
	}
	return actionOf(query.Path[strings.LastIndexByte(query.Path, '/')+1:], gjson.Parse(string(query.Result)))
}

// The names under which a rule or an object's member gives an answer.
var (
	allowNames = []string{"allow", "allowed", "permit", "permitted", "authorized"}
	denyNames  = []string{"deny", "denied", "denials", "violation", "violations", "block", "blocked"}
	askNames   = []string{"ask", "require_approval", "requires_approval", "needs_approval", "escalate"}
	// The members with these names hold a word, or another object.
	wordNames = []string{"decision", "action", "result", "effect", "outcome", "verdict"}
)

var actionsByWord = map[toolcall.Action][]string{
	toolcall.Allow: append([]string{"approve", "approved", "accept", "pass"}, allowNames...),
	toolcall.Deny:  {"deny", "denied", "block", "blocked", "forbid", "forbidden", "reject", "rejected"},
	toolcall.Ask:   append([]string{"review", "confirm", "user-approval"}, askNames...),
}

func isAnswerKey(name string) bool {
	return slices.Contains(slices.Concat(allowNames, denyNames, askNames, wordNames), name)
}

// actionOf goes by the rule's name too, since true is a refusal for one rule and a permission for another.
func actionOf(rule string, value gjson.Result) toolcall.Action {
	holds := value.Type == gjson.True || value.Type == gjson.String && value.Str != "" ||
		value.Type == gjson.JSON && len(value.Get("@values").Array()) > 0
	switch {
	case slices.Contains(denyNames, rule) || strings.HasPrefix(rule, "deny_"):
		return either(holds, toolcall.Deny, toolcall.Allow)
	case slices.Contains(askNames, rule):
		return either(holds, toolcall.Ask, toolcall.Allow)
	case value.IsArray() && !slices.Contains(allowNames, rule):
		return either(holds, toolcall.Deny, toolcall.Allow)
	case value.IsObject():
		return actionOfObject(value)
	case value.Type == gjson.String:
		for action, words := range actionsByWord {
			if slices.Contains(words, strings.ToLower(value.Str)) {
				return action
			}
		}
	case value.IsBool() || !value.Exists(): // a gateway lets nothing pass without an answer
		return either(holds, toolcall.Allow, toolcall.Deny)
	}
	return toolcall.Unknown
}

// actionOfObject takes the strictest of an object's answers.
func actionOfObject(object gjson.Result) toolcall.Action {
	var found []toolcall.Action
	for name, member := range object.Map() {
		isUnclear := slices.Contains(wordNames, name) && member.IsArray()
		if isAnswerKey(name) && !isUnclear {
			if action := actionOf(name, member); action != toolcall.Unknown || !slices.Contains(wordNames, name) {
				found = append(found, action)
			}
		}
	}
	for _, action := range []toolcall.Action{toolcall.Deny, toolcall.Unknown, toolcall.Ask, toolcall.Allow} {
		if slices.Contains(found, action) {
			return action
		}
	}
	return toolcall.Unknown
}

func either(condition bool, then, otherwise toolcall.Action) toolcall.Action {
	if condition {
		return then
	}
	return otherwise
}
