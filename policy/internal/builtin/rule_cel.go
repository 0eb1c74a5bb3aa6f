package builtin

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
	"github.com/woulddeny/woulddeny/toolcall"
)

var celType = &ruleType{
	name: "cel", risk: 80, parse: parseCEL,
	keys: []key{
		{name: "deny_if", schema: ofType("string"), required: true},
		{name: "reason", schema: ofType("string")},
	},
}

// expression denies calls for which a CEL expression is true. It goes beyond AG2.
type expression struct {
	DenyIf, Reason string
	program        cel.Program
	syntax         celSyntax
	// oneLine is the expression without its layout and comments.
	oneLine string
	formula logic.Formula
}

// celCostLimit allows some hundred thousand steps, or a search of a few MB of text.
const celCostLimit = 1_000_000

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	return cel.NewEnv(
		cel.CustomTypeProvider(celTypes{registry}),
		cel.Variable("tool", cel.StringType),
		cel.Variable("agent", cel.StringType),
		cel.Variable("server", cel.StringType),
		cel.Variable("principal", cel.StringType),
		cel.Variable("claims", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("time", cel.TimestampType),
		cel.Variable("args", cel.DynType),
		cel.Variable("session.count", cel.IntType),
		cel.Variable("session.cost", cel.DoubleType),
		cel.Variable("session.tools", cel.ListType(cel.StringType)),
		cel.Variable("session.calls", cel.ListType(earlierCallType)),
		cel.Variable("session.origins", cel.ListType(cel.MapType(cel.StringType, cel.DynType))),
		cel.EnableMacroCallTracking(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
	)
})

var reasonCode = regexp.MustCompile(`^[\w:.-]{1,80}$`)

func parseCEL(_ *Policy, fields yamlfile.Map) options {
	source := fields.Need("deny_if")
	c := &expression{DenyIf: source.Text(""), Reason: fields.Get("reason").Text("CEL_DENIED")}
	if !reasonCode.MatchString(c.Reason) {
		fields.Get("reason").Fail("reason is a code such as TOO_MUCH: letters, digits and _")
	}
	env, err := celEnvironment()
	if err != nil {
		source.Fail("%v", err)
		return c
	}
	checked, issues := env.Compile(c.DenyIf)
	if issues.Err() != nil {
		const variables = "tool, args, agent, server, principal, claims, time, session.count, session.cost, " +
			"session.tools, session.origins and session.calls, whose items have tool, args, status, time and result"
		source.Fail("deny_if: %s; it can use %s", issues.Errors()[0].Message, variables)
		return c
	}
	if kind := checked.OutputType(); kind != cel.BoolType && kind != cel.DynType {
		source.Fail("deny_if must be true or false, but gives %s", kind)
	}
	tree := checked.NativeRep()
	c.syntax = readSyntax(tree)
	c.formula = celvalue.Syntax{AST: tree, Source: c.DenyIf, ToolName: "tool"}.Formula(tree.Expr())
	if c.oneLine, err = parser.Unparse(tree.Expr(), tree.SourceInfo(), parser.WrapOnOperators()); err != nil {
		c.oneLine = strings.Join(strings.Fields(c.DenyIf), " ")
	}
	c.program, err = env.Program(checked, cel.CostLimit(celCostLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		source.Fail("deny_if: %v", err)
	}
	return c
}

func (c *expression) needs() engine.Needs { return c.syntax.needs }

func (c *expression) title() string { return c.Reason }

func (c *expression) phrases() []string { return []string{c.DenyIf} }

func (c *expression) reads(*toolcall.Call, *mask.Masker) string { return c.DenyIf }

// celInput gives variables only when they are asked for, and notes one that the record lacks.
type celInput struct {
	reader  *reader
	state   engine.State
	earlier *callList
	args    any
	missing string
}

func (*celInput) Parent() cel.Activation { return nil }

func (in *celInput) lacks(why string) (any, bool) {
	in.missing = why
	return nil, false
}

func (in *celInput) ResolveName(name string) (any, bool) {
	call := in.reader.call
	switch {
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
		if in.args == nil {
			in.args = native(in.reader.parsed())
		}
		return in.args, true
	case call.Session == "":
		return in.lacks(noSession)
	case call.Sampled:
		return in.lacks(sampled)
	case name == "session.calls":
		log := logOf(in.state.Own)
		if why := log.Unusable(call); why != "" {
			return in.lacks(why)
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

func (c *expression) bind(r *reader) check {
	denied := finding{codes: []string{c.Reason}}
	earlier := new(callList)
	return func(state engine.State) finding {
		if c.syntax.needs.History && !r.realTime && logOf(state.Own).Precedes(r.call) {
			return finding{unknown: outOfOrder}
		}
		defer earlier.reset()
		in := &celInput{reader: r, state: state, earlier: earlier}
		result, _, err := c.program.Eval(in)
		if err != nil {
			return finding{unknown: cmp.Or(in.missing, earlier.missing, "the expression failed: "+c.problem(err))}
		}
		switch result.Value() {
		case true:
			return denied
		case false:
			return finding{}
		}
		return finding{unknown: "the expression gave neither true nor false"}
	}
}

// problem keeps only the first words of the library's message, since the rest can quote a value.
func (c *expression) problem(err error) string {
	const safeWords = 3
	problem, _, _ := strings.Cut(err.Error(), ":")
	switch words := strings.Fields(problem); {
	case strings.HasPrefix(problem, "no such key") && c.syntax.needs.History:
		return "a key that it reads is absent; guard it with has(args.NAME) or has(c.result.NAME)"
	case strings.HasPrefix(problem, "no such key"):
		return "an argument that it reads is absent; guard it with has(args.NAME)"
	case strings.Contains(err.Error(), "cost limit"):
		return "it passed its cost limit"
	case len(words) > safeWords:
		return strings.Join(words[:safeWords], " ")
	}
	return problem
}
