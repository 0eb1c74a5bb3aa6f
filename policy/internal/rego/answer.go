package rego

import (
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/toolcall"
)

// actionOf reads a document's value, which is nil if the document is undefined. What is computed in it is not known.
func (d *document) actionOf(value *ast.Term) toolcall.Action {
	switch {
	case value != nil:
		return toolcall.MeaningOfAnswer(d.named, toolcall.JSON(appendJSON(nil, value)))
	case d.isFlag():
		return toolcall.MeaningOfAnswer(d.named, "false")
	}
	return toolcall.MeaningOfAnswer(d.named, "")
}

// appendJSON writes a value as OPA's log would, and null for a part that is not a value yet.
func appendJSON(out []byte, term *ast.Term) []byte {
	comma := ""
	member := func(item *ast.Term) { out, comma = appendJSON(append(out, comma...), item), "," }
	switch v := term.Value.(type) {
	case ast.Boolean, ast.Number:
		return append(out, v.String()...)
	case ast.String:
		return append(out, toolcall.Text(string(v))...)
	case ast.Object:
		out = append(out, '{')
		v.Foreach(func(key, value *ast.Term) {
			name, _ := key.Value.(ast.String)
			out, comma = appendJSON(fmt.Appendf(out, "%s%s:", comma, toolcall.Text(string(name))), value), ","
		})
		return append(out, '}')
	case interface{ Foreach(func(*ast.Term)) }: // a set or an array
		out = append(out, '[')
		v.Foreach(member)
		return append(out, ']')
	}
	return append(out, "null"...)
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
