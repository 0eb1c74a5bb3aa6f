package rego

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

const historyField = "history"

// textFields are the fields of input that hold text. An empty one was not recorded.
var textFields = map[string]func(*toolcall.Call) string{
	"id":           func(c *toolcall.Call) string { return c.ID },
	"time":         func(c *toolcall.Call) string { return timeText(c.Time) },
	"session":      func(c *toolcall.Call) string { return c.Session },
	"agent":        func(c *toolcall.Call) string { return c.Agent },
	"server":       func(c *toolcall.Call) string { return c.Server },
	"principal":    func(c *toolcall.Call) string { return c.Principal },
	"tool":         func(c *toolcall.Call) string { return c.Tool },
	"user_request": func(c *toolcall.Call) string { return c.UserRequest },
	"cwd":          func(c *toolcall.Call) string { return c.Cwd },
}

// laterFields are those of a record that no enforcer has when it decides the call.
var laterFields = []string{
	"result", "status", "duration_ms", "cost_usd", "label", "task_success", "handoff", "protocol", "live", "sampled",
}

// inputFields lists what input has, beside the fields that a record's writer added.
func inputFields() []string {
	return append(slices.Sorted(maps.Keys(textFields)), "arguments", toolcall.ClaimsField, historyField,
		originsField)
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
	// reading says which rules decide the call.
	reading *reading
	// holes are the parts that the gateway would have seen and the record lacks.
	holes []hole
	// query is what OPA's log has of the call, if it comes from there.
	query    toolcall.Query
	isLogged bool
	time     time.Time
	// size is the length of the JSON that the object was made from.
	size int
	// gaps is nil unless the object has a history.
	gaps *gaps
	// indexes is nil unless the history, which is earlier, is searched by an index.
	indexes *indexes
	earlier *ast.Array
	// overran is set once an evaluation has passed its limit.
	overran *bool
}

// A hole is a part of input whose value is not known.
type hole struct {
	path path
	why  string
}

func (in *input) set(field string, value *ast.Term) { in.object.Insert(ast.InternedTerm(field), value) }

func (in *input) lacks(field, why string) {
	in.holes = append(in.holes, hole{path: path{field}, why: why})
}

// input is the logged input of a call from OPA's log, and otherwise the record or what the adapter makes of it.
// The log of earlier calls is nil if none is kept.
func (d *decider) input(call *toolcall.Call, earlier *history.Log) *input {
	p := d.policy
	if query, isLogged := call.Query(); isLogged {
		in := d.converter.logged(query)
		in.reading, in.time = p.readingFor(query.Path), call.Time
		return in
	}
	read := d.ofRecord
	in := d.converter.record(call, read)
	in.reading, in.time = p.usual, call.Time
	if read.field(historyField) {
		d.addHistory(in, cmp.Or(earlier, new(history.Log)), call)
	}
	if read.field(originsField) {
		d.addOrigins(in, call)
	}
	slices.SortFunc(in.holes, func(a, b hole) int { return slices.Compare(a.path, b.path) })
	return in
}

// logged has a hole wherever the log has erased or masked something.
func (c *converter) logged(query toolcall.Query) *input {
	in := &input{overran: new(bool), object: ast.NewObject(), query: query, isLogged: true}
	in.size = len(query.Input) + len(query.BuiltinCache)
	if !strings.HasPrefix(strings.TrimSpace(string(query.Input)), "{") {
		in.holes = []hole{{path: path{}, why: "the log has no object as the call's input"}}
		return in
	}
	in.object = c.term(string(query.Input)).Value.(ast.Object)
	for _, pointer := range slices.Concat(query.Erased, query.Masked) {
		keys := keysIn(pointer)
		if keys[0] != "input" {
			continue
		}
		// A list that has lost an item may have shifted the others, so all of it is unknown.
		depth, value := descend(in.object, keys[1:])
		if _, isList := value.(*ast.Array); isList {
			keys = keys[:1+depth]
		}
		const why = "the log has erased or masked a field that the policy reads"
		in.holes = append(in.holes, hole{path: keys[1:], why: why})
	}
	return in
}

// descend follows a path through objects as far as it goes.
func descend(value ast.Value, keys path) (depth int, reached ast.Value) {
	for _, key := range keys {
		object, ok := value.(ast.Object)
		if !ok || object.Get(ast.StringTerm(key)) == nil {
			break
		}
		value = object.Get(ast.StringTerm(key)).Value
		depth++
	}
	return depth, value
}

// converter turns JSON into OPA's values, which share no memory with it.
type converter struct{ doc jsontree.Doc }

// record converts the fields that are read, all but the history.
func (c *converter) record(call *toolcall.Call, read reads) *input {
	in := &input{overran: new(bool), object: ast.NewObject()}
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
	return textFields[field] == nil && field != "arguments" && field != historyField && field != originsField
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
			why := ", which the call's record does not have"
			if slices.Contains(laterFields, field) {
				why = ", which is not known when a call is decided, before it runs"
			}
			in.lacks(field, "the policy reads input."+field+why)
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
