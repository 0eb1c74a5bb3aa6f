package rego

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

const historyField = "history"

// textFields are the fields of input that hold text. An empty one was not recorded.
var textFields = map[string]func(*toolcall.Call) string{
	"id":        func(c *toolcall.Call) string { return c.ID },
	"time":      func(c *toolcall.Call) string { return timeText(c.Time) },
	"session":   func(c *toolcall.Call) string { return c.Session },
	"agent":     func(c *toolcall.Call) string { return c.Agent },
	"server":    func(c *toolcall.Call) string { return c.Server },
	"principal": func(c *toolcall.Call) string { return c.Principal },
	"tool":      func(c *toolcall.Call) string { return c.Tool },
	"cwd":       func(c *toolcall.Call) string { return c.Cwd },
}

// laterFields are those of a record that no enforcer has when it decides the call.
var laterFields = []string{
	"result", "status", "duration_ms", "cost_usd", "label", "task_success", "handoff", "protocol", "live", "sampled",
}

// inputFields lists what input has, beside the fields that a record's writer added.
func inputFields() []string {
	return append(slices.Sorted(maps.Keys(textFields)), "arguments", historyField)
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// input is one call as a policy sees it.
type input struct {
	object ast.Object
	// missing are the fields that the policy reads and the record lacks, each with the words for that.
	missing map[string]string
	// size is the length of the JSON that the object was made from.
	size int
	// gaps is nil unless the object has a history.
	gaps *gaps
}

func (in *input) set(field string, value *ast.Term) { in.object.Insert(ast.InternedTerm(field), value) }

func (in *input) lacks(field, why string) {
	if in.missing == nil {
		in.missing = map[string]string{}
	}
	in.missing[field] = why
}

// converter turns JSON into OPA's values, which share no memory with it.
type converter struct{ doc jsontree.Doc }

// input converts the fields that are read, all but the history.
func (c *converter) input(call *toolcall.Call, read reads) *input {
	in := &input{object: ast.NewObject()}
	add := func(field string) {
		switch text, isText := textFields[field]; {
		case isText && text(call) != "":
			in.set(field, ast.StringTerm(strings.Clone(text(call))))
		case field == "arguments" && call.Arguments != "":
			in.set(field, c.term(string(call.Arguments)))
			in.size += len(call.Arguments)
		case isText, field == "arguments":
			if read.field(field) {
				in.lacks(field, "the call has no recorded "+field)
			}
		}
	}
	readsExtra := read.whole != nil
	if read.whole != nil {
		for _, field := range inputFields() {
			add(field)
		}
	} else {
		for field := range read.fields {
			add(field)
			readsExtra = readsExtra || isExtra(field)
		}
	}
	if readsExtra {
		c.addExtra(in, call, read)
	}
	return in
}

func isExtra(field string) bool {
	return textFields[field] == nil && field != "arguments" && field != historyField
}

// addExtra adds the fields that the record's writer added.
func (c *converter) addExtra(in *input, call *toolcall.Call, read reads) {
	if call.Extra != "" {
		for member := range c.doc.Parse(strings.Clone(string(call.Extra))).Items() {
			if field := member.Key(); isExtra(field) && (read.whole != nil || read.field(field)) {
				in.set(field, termOf(member))
				in.size += len(member.Raw())
			}
		}
	}
	for field := range read.fields {
		if isExtra(field) && in.object.Get(ast.StringTerm(field)) == nil {
			in.lacks(field, "the policy reads input."+field+", which the call's record does not have")
		}
	}
}

func (c *converter) term(json string) *ast.Term { return termOf(c.doc.Parse(strings.Clone(json))) }

func termOf(v jsontree.Value) *ast.Term {
	switch v.Kind() {
	case jsontree.Bool:
		return ast.BooleanTerm(v.Raw() == "true")
	case jsontree.Int, jsontree.Float:
		return ast.NewTerm(ast.Number(v.Raw()))
	case jsontree.String:
		return ast.StringTerm(v.Text())
	case jsontree.Array:
		var items []*ast.Term
		for item := range v.Items() {
			items = append(items, termOf(item))
		}
		return ast.ArrayTerm(items...)
	case jsontree.Object:
		var members [][2]*ast.Term
		for item := range v.Items() {
			members = append(members, ast.Item(ast.StringTerm(item.Key()), termOf(item)))
		}
		return ast.ObjectTerm(members...)
	}
	return ast.NullTerm()
}
