package builtin

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// earlierCallType is that of the items of session.calls. As an object, it has a misspelt field refused at load, and
// can be read only by naming a field, so the syntax tree shows all that a history must keep.
var earlierCallType = types.NewObjectType("woulddeny.Call")

// A callField is one field of an earlier call.
type callField struct {
	kind *types.Type
	// recorded answers has(). missing is why a rule that reads the field anyway cannot be evaluated.
	recorded func(c *history.Call) bool
	missing  string
	value    func(e *earlierCall) (any, error)
}

var callFields = map[string]callField{
	"tool": {
		kind:     types.StringType,
		recorded: func(*history.Call) bool { return true },
		value:    func(e *earlierCall) (any, error) { return e.call().Tool, nil },
	},
	"status": {
		kind: types.StringType, missing: "an earlier call has no status",
		recorded: func(c *history.Call) bool { return c.Status != "" },
		value:    func(e *earlierCall) (any, error) { return e.call().Status, nil },
	},
	"time": {
		kind: types.TimestampType, missing: "an earlier call has no time",
		recorded: func(c *history.Call) bool { return !c.Time.IsZero() },
		value:    func(e *earlierCall) (any, error) { return e.call().Time, nil },
	},
	"args": {
		kind: types.DynType, missing: "an earlier call has no recorded arguments",
		recorded: func(c *history.Call) bool { return c.Arguments != "" || c.ArgumentsCut },
		value:    func(e *earlierCall) (any, error) { return e.list.parse(&e.call().Arguments) },
	},
	"result": {
		kind: types.DynType, missing: "an earlier call has no recorded result",
		recorded: func(c *history.Call) bool { return c.Result != "" || c.ResultCut },
		value:    func(e *earlierCall) (any, error) { return e.list.parse(&e.call().Result) },
	},
}

// celTypes adds earlierCallType to the library's types.
type celTypes struct{ *types.Registry }

func (t celTypes) FindStructType(name string) (*types.Type, bool) {
	if name != earlierCallType.TypeName() {
		return t.Registry.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(earlierCallType), true
}

func (t celTypes) FindStructFieldNames(name string) ([]string, bool) {
	if name != earlierCallType.TypeName() {
		return t.Registry.FindStructFieldNames(name)
	}
	return slices.Sorted(maps.Keys(callFields)), true
}

func (t celTypes) FindStructFieldType(name, fieldName string) (*types.FieldType, bool) {
	if name != earlierCallType.TypeName() {
		return t.Registry.FindStructFieldType(name, fieldName)
	}
	field, known := callFields[fieldName]
	if !known {
		return nil, false
	}
	return &types.FieldType{Type: field.kind, IsSet: field.isSet, GetFrom: field.get}, true
}

var errNoCall = errors.New("not an earlier call")

func (f callField) isSet(target any) bool {
	e, ok := target.(*earlierCall)
	return ok && f.recorded(e.call())
}

func (f callField) get(target any) (any, error) {
	e, ok := target.(*earlierCall)
	if !ok {
		return nil, errNoCall
	}
	if !f.recorded(e.call()) {
		return nil, e.list.lacks(f.missing)
	}
	return f.value(e)
}

// A callList shows a log to CEL. It is reused, so that an evaluation pays only for the calls that it looks at.
type callList struct {
	calls []history.Call
	items []ref.Val
	// parsed has the arguments and results that this evaluation has read.
	parsed map[*toolcall.JSON]any
	// missing is what this evaluation last asked for in vain.
	missing string
}

// reset prepares for the next evaluation.
func (l *callList) reset() { l.calls, l.parsed, l.missing = nil, nil, "" }

func (l *callList) follow(calls []history.Call) {
	l.calls = calls
	for len(l.items) < len(calls) {
		l.items = append(l.items, &earlierCall{list: l, position: len(l.items)})
	}
}

func (l *callList) show(calls []history.Call) ref.Val {
	l.follow(calls)
	return types.NewRefValList(types.DefaultTypeAdapter, slices.Clip(l.items[:len(calls)]))
}

func (l *callList) lacks(why string) error {
	l.missing = why
	return errors.New(why)
}

// parse reads a value that was recorded. It is empty if it did not fit.
func (l *callList) parse(value *toolcall.JSON) (any, error) {
	if *value == "" {
		return nil, l.lacks(history.TooLong)
	}
	if l.parsed == nil {
		l.parsed = map[*toolcall.JSON]any{}
	}
	if _, done := l.parsed[value]; !done {
		l.parsed[value] = native(jsontree.Parse(string(*value)))
	}
	return l.parsed[value], nil
}

// An earlierCall is a position in a callList, as a CEL value.
type earlierCall struct {
	list     *callList
	position int
}

func (e *earlierCall) call() *history.Call { return &e.list.calls[e.position] }

func (*earlierCall) Type() ref.Type { return earlierCallType }

func (e *earlierCall) Value() any { return e }

func (e *earlierCall) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(e)) }

func (*earlierCall) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("no such conversion")
}

func (*earlierCall) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return earlierCallType
	}
	return types.NewErr("no such conversion")
}
