package builtin

import (
	"strconv"

	"cel.dev/cel-go/cel"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// celInput gives variables only when they are asked for, and notes one that the record lacks.
type celInput struct {
	reader  *reader
	state   engine.State
	earlier *callList
	missing string

	// The rest is for the indexed program. calls is nil unless that is the one evaluated.
	calls *selection
	// listed is the value of the filter() or map() that is being evaluated, if an index has it.
	listed *selection
	// gaps and skippedRest tell what the calls that were left out could have found missing.
	gaps        []string
	skippedRest bool
}

func (*celInput) Parent() cel.Activation { return nil }

func (in *celInput) lacks(why string) (any, bool) {
	in.missing = why
	return nil, false
}

func (in *celInput) ResolveName(name string) (any, bool) {
	call := in.reader.call
	switch {
	case name == inputName:
		return in, true
	case name == "tool":
		return call.Tool, true
	case name == "agent" && call.Agent == "":
		return in.lacks(noAgent)
	case name == "agent":
		return call.Agent, true
	case name == "server" && call.Server == "":
		return in.lacks(noServer)
	case name == "server":
		return call.Server, true
	case name == "principal" && call.Principal == "":
		return in.lacks(noPrincipal)
	case name == "principal":
		return call.Principal, true
	case name == "claims" && call.Claims() == "":
		return in.lacks(noClaims)
	case name == "claims":
		return native(jsontree.Parse(string(call.Claims()))), true
	case name == "time" && call.Time.IsZero():
		return in.lacks(noTime)
	case name == "time":
		return call.Time.UTC(), true
	case name == "args" && call.Arguments == "":
		return in.lacks(noArguments)
	case name == "args":
		return in.reader.native(), true
	case call.Session == "":
		return in.lacks(noSession)
	case call.Sampled:
		return in.lacks(sampled)
	case name == "session.calls":
		log := logOf(in.state.Own)
		if why := log.Unusable(call); why != "" {
			return in.lacks(why)
		}
		if in.calls != nil {
			return in.calls.value(), true
		}
		return in.earlier.show(log.Calls()), true
	case name == "session.origins":
		list, why := ledgerOf(in.state.Own).List(call, in.reader.realTime)
		if why != "" {
			return in.lacks(why)
		}
		return native(jsontree.Parse(string(list))), true
	case name == "session.count":
		return recollectionOf(in.state.Own).calls, true
	case name == "session.cost":
		return recollectionOf(in.state.Own).spent, true
	}
	return recollectionOf(in.state.Own).tools, name == "session.tools"
}

func native(v jsontree.Value) any {
	switch v.Kind() {
	case jsontree.Bool:
		return v.Raw() == "true"
	case jsontree.Int, jsontree.Float:
		if n, err := strconv.ParseInt(v.Raw(), 10, 64); err == nil {
			return n
		}
		return v.Float()
	case jsontree.String:
		return v.Text()
	case jsontree.Array:
		items := []any{}
		for item := range v.Items() {
			items = append(items, native(item))
		}
		return items
	case jsontree.Object:
		members := map[string]any{}
		for item := range v.Items() {
			members[item.Key()] = native(item)
		}
		return members
	}
	return nil
}
