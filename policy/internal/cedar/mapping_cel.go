package cedar

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	celtypes "cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"github.com/cedar-policy/cedar-go/types"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
)

// A formula is one of a mapping's CEL expressions.
type formula struct {
	text    string
	program cel.Program
	// failure is the placeholder for a call on which it gives nothing of use.
	failure types.EntityUID
}

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("tool", cel.StringType), cel.Variable("agent", cel.StringType),
		cel.Variable("server", cel.StringType), cel.Variable("principal", cel.StringType),
		cel.Variable("args", cel.DynType), cel.Variable("claims", cel.DynType), cel.Variable("time", cel.TimestampType),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
	)
})

// compileFormula adds the variables that it reads to those given.
func compileFormula(n yamlfile.Node, variables map[string]bool) *formula {
	f := &formula{text: strings.TrimSpace(n.Text(""))}
	why := mappingKey + " cannot work out `" + f.text + "`: the call lacks what it reads, or has another type"
	f.failure = types.NewEntityUID(unrecordedType, types.String(why))
	env, err := celEnvironment()
	if err != nil {
		n.Fail("%v", err)
		return f
	}
	checked, err := celvalue.Compile(env, f.text)
	if err != nil {
		n.Fail(`%s: %s; it can use tool, args, agent, server, principal, claims and time, or a text as in '"shop"'`,
			n.Name(), err)
		return f
	}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		variables[reference.Name] = true
	}
	if f.program, err = celvalue.Program(env, checked); err != nil {
		n.Fail("%s: %v", n.Name(), err)
	}
	return f
}

// value is nil for an optional that is empty.
func (f *formula) value(r *request) types.Value {
	result, _, err := f.program.Eval(callVariables{r})
	if err != nil {
		r.overran = r.overran || celvalue.PassedLimit(err)
		return f.failure
	}
	return f.toCedar(result)
}

func (f *formula) toCedar(value ref.Val) types.Value {
	switch v := value.(type) {
	case *celtypes.Optional:
		if !v.HasValue() {
			return nil
		}
		return f.toCedar(v.GetValue())
	case celtypes.String:
		return types.String(v)
	case celtypes.Bool:
		return types.Boolean(v)
	case celtypes.Int:
		return types.Long(v)
	case celtypes.Double:
		return number(gjson.Result{Raw: strconv.FormatFloat(float64(v), 'f', -1, 64), Num: float64(v)})
	case celtypes.Timestamp:
		return types.NewDatetime(v.Time)
	case celtypes.Null:
		return nullValue
	case traits.Mapper:
		members := types.RecordMap{}
		for keys := v.Iterator(); keys.HasNext() == celtypes.True; {
			key, isText := keys.Next().(celtypes.String)
			if !isText {
				return f.failure
			}
			if member := f.toCedar(v.Get(key)); member != nil {
				members[types.String(key)] = member
			}
		}
		return types.NewRecord(members)
	case traits.Lister:
		var members []types.Value
		for items := v.Iterator(); items.HasNext() == celtypes.True; {
			if member := f.toCedar(items.Next()); member != nil {
				members = append(members, member)
			}
		}
		return types.NewSet(members...)
	}
	return f.failure
}

// callVariables has only what the record has, so that an expression fails on the rest.
type callVariables struct{ *request }

func (callVariables) Parent() cel.Activation { return nil }

func (v callVariables) ResolveName(name string) (any, bool) {
	switch call := v.call; name {
	case "tool":
		return call.Tool, true
	case "agent":
		return call.Agent, call.Agent != ""
	case "server":
		return call.Server, call.Server != ""
	case "principal":
		return call.Principal, call.Principal != ""
	case "time":
		return call.Time.In(time.UTC), !call.Time.IsZero()
	case "args":
		return celvalue.Of(gjson.Parse(string(call.Arguments))), call.Arguments != ""
	case "claims":
		return celvalue.Of(v.claims()), v.claims().Exists()
	}
	return nil, false
}
