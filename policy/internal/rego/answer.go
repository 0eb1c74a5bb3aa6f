package rego

import (
	"cmp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/toolcall"
)

// neutralNames hold a decision, and do not say which.
var neutralNames = []string{"decision", "result", "verdict", "action", "effect", "outcome"}

// The reader of OPA's log goes by the same words.
var meaningOfWord, meaningOfName = toolcall.MeaningOfWord, toolcall.MeaningOfName

// stricter orders ALLOW, ASK, UNKNOWN and DENY.
func stricter(a, b toolcall.Action) toolcall.Action {
	order := []toolcall.Action{toolcall.Allow, toolcall.Ask, toolcall.Unknown, toolcall.Deny}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// actionOf reads a document's value, which is nil if the document is undefined.
func (d *document) actionOf(value *ast.Term) toolcall.Action {
	if value == nil && d.allows() && !d.isFlag() && !strings.HasPrefix(d.name(), "allow") {
		return toolcall.Unknown // gateways differ in what they make of no decision
	}
	return actionOf(d.name(), cmp.Or(value, ast.InternedTerm(false)))
}

// actionOf reads the value of a rule or of a key.
func actionOf(name string, value *ast.Term) toolcall.Action {
	meaning := meaningOfName(name)
	flag, isFlag := value.Value.(ast.Boolean)
	if meaning != toolcall.Allow {
		messages, isMessages := messagesIn(value)
		switch {
		case bool(flag) || len(messages) > 0:
			return meaning
		case isFlag || isMessages:
			return toolcall.Allow
		}
		return toolcall.Unknown
	}
	switch v := value.Value.(type) {
	case ast.Boolean:
		if v {
			return toolcall.Allow
		}
		return toolcall.Deny
	case ast.String:
		return meaningOfWord(string(v))
	case ast.Object:
		return actionOfObject(v)
	}
	return toolcall.Unknown
}

// actionOfObject gives the strictest answer among an object's keys. One that only says what does not hold, such as
// "requires_approval": false, allows nothing by itself.
func actionOfObject(object ast.Object) toolcall.Action {
	var action toolcall.Action
	refused, denied, hasDenials := false, false, false
	object.Foreach(func(key, value *ast.Term) {
		text, _ := key.Value.(ast.String)
		name, meaning := string(text), meaningOfWord(string(text))
		isNeutral := slices.Contains(neutralNames, name)
		if !isNeutral && meaning == toolcall.Unknown || name == "warn" || name == "audit" || name == "prompt" {
			return
		}
		switch found := actionOf(name, value); {
		case found == toolcall.Unknown && name == "action": // it may echo the call
		case found == toolcall.Allow && !isNeutral && meaning != toolcall.Allow:
			hasDenials = hasDenials || meaning == toolcall.Deny
		case found == toolcall.Deny && meaning == toolcall.Allow:
			refused = true
		default:
			action, denied = stricter(cmp.Or(action, found), found), denied || found == toolcall.Deny
		}
	})
	switch {
	case refused && action == toolcall.Ask: // not allowed yet
		return toolcall.Ask
	case refused || denied:
		return toolcall.Deny
	case action == "" && hasDenials:
		return toolcall.Allow
	}
	return cmp.Or(action, toolcall.Unknown)
}

// messagesIn lists the messages in a deny document's value.
func messagesIn(value *ast.Term) (messages []*ast.Term, ok bool) {
	add := func(message *ast.Term) { messages = append(messages, message) }
	switch v := value.Value.(type) {
	case ast.Set:
		v.Foreach(add)
	case *ast.Array:
		v.Foreach(add)
	case ast.Object: // `deny[msg] if` makes each message a key
		v.Foreach(func(message, holds *ast.Term) {
			if !holds.Equal(ast.InternedTerm(false)) {
				add(message)
			}
		})
	case ast.String:
		if v != "" {
			add(value)
		}
	default:
		return nil, false
	}
	return messages, true
}
