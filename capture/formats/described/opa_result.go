package described

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// opaAction is what a logged result tells the gateway to do, or Unknown. It reads the JSON as the Rego engine reads
// the value of its replay.
func opaAction(query toolcall.Query) toolcall.Action {
	rule := query.Path[strings.LastIndexByte(query.Path, '/')+1:]
	hidesAnswer := func(pointer string) bool {
		inside, isOfResult := strings.CutPrefix(pointer+"/", "/result/")
		key, _, _ := strings.Cut(inside, "/")
		return isOfResult && (key == "" || isAnswerKey(key))
	}
	switch {
	case rule == "" || slices.ContainsFunc(slices.Concat(query.Erased, query.Masked), hidesAnswer):
		return toolcall.Unknown
	case query.Result != "":
		return actionOf(rule, gjson.Parse(string(query.Result)))
	case toolcall.IsNeutralName(rule):
		return toolcall.Unknown // gateways differ in what they make of no decision
	}
	return actionOf(rule, gjson.Parse("false"))
}

func isAnswerKey(name string) bool {
	onlyInforms := name == "warn" || name == "audit" || name == "prompt"
	return toolcall.IsNeutralName(name) || toolcall.MeaningOfWord(name) != toolcall.Unknown && !onlyInforms
}

// actionOf goes by the rule's name too, since true is a refusal for one rule and a permission for another.
func actionOf(name string, value gjson.Result) toolcall.Action {
	meaning := toolcall.MeaningOfName(name)
	switch {
	case value.Type == gjson.True:
		return meaning
	case value.Type == gjson.Null || value.Type == gjson.Number:
		return toolcall.Unknown
	case meaning != toolcall.Allow && hasMessages(value):
		return meaning
	case meaning != toolcall.Allow:
		return toolcall.Allow
	case value.Type == gjson.False:
		return toolcall.Deny
	case value.IsObject():
		return actionOfObject(value)
	}
	return toolcall.MeaningOfWord(value.Str)
}

func hasMessages(value gjson.Result) bool {
	if value.IsObject() { // `deny[msg] if` makes each message a key
		holds := func(member gjson.Result) bool { return member.Type != gjson.False }
		return slices.ContainsFunc(value.Get("@values").Array(), holds)
	}
	return value.Str != "" || value.IsArray() && value.Get("0").Exists()
}

// actionOfObject gives the strictest answer among an object's keys. One that only says what does not hold, such as
// "requires_approval": false, allows nothing by itself.
func actionOfObject(object gjson.Result) toolcall.Action {
	said := map[toolcall.Action]bool{}
	refused := false
	for name, value := range object.Map() {
		if !isAnswerKey(name) {
			continue
		}
		switch meaning, found := toolcall.MeaningOfWord(name), actionOf(name, value); {
		case found == toolcall.Unknown && name == "action": // it may echo the call
		case found == toolcall.Allow && meaning == toolcall.Ask:
		case found == toolcall.Deny && meaning == toolcall.Allow:
			refused = true
		default:
			said[found] = true
		}
	}
	isOnlyAsked := said[toolcall.Ask] && !said[toolcall.Unknown] // then it is not allowed yet
	switch {
	case said[toolcall.Deny] || refused && !isOnlyAsked:
		return toolcall.Deny
	case isOnlyAsked:
		return toolcall.Ask
	case said[toolcall.Allow] && !said[toolcall.Unknown]:
		return toolcall.Allow
	}
	return toolcall.Unknown
}
