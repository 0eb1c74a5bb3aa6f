package builtin

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"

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
	// indexed is the program that finds earlier calls by an index. It is nil if there is nothing to look up.
	indexed cel.Program
	syntax  celSyntax
	// oneLine is the expression without its layout and comments.
	oneLine string
	formula logic.Formula
	gate    gate
}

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
	checked, err := celvalue.Compile(env, c.DenyIf)
	if err != nil {
		const variables = "tool, args, agent, server, principal, claims, time, session.count, session.cost, " +
			"session.tools, session.origins and session.calls, whose items have tool, args, status, time and result"
		source.Fail("deny_if: %v; it can use %s", err, variables)
		return c
	}
	if kind := checked.OutputType(); kind != cel.BoolType && kind != cel.DynType {
		source.Fail("deny_if must be true or false, but gives %s", kind)
	}
	tree := checked.NativeRep()
	c.syntax, c.gate = readSyntax(tree), gateOf(tree.Expr())
	c.formula = celvalue.Syntax{AST: tree, Source: c.DenyIf, ToolName: "tool"}.Formula(tree.Expr())
	if c.oneLine, err = parser.Unparse(tree.Expr(), tree.SourceInfo(), parser.WrapOnOperators()); err != nil {
		c.oneLine = strings.Join(strings.Fields(c.DenyIf), " ")
	}
	c.program, err = celvalue.Program(env, checked, cel.EvalOptions(cel.OptOptimize))
	if err == nil && c.syntax.needs.History {
		c.indexed, err = indexedProgram(env, checked)
	}
	if err != nil {
		source.Fail("deny_if: %v", err)
	}
	return c
}

func (c *expression) needs() engine.Needs {
	return c.syntax.needs.Union(engine.Needs{Arguments: c.syntax.origins, History: c.syntax.origins})
}

func (c *expression) title() string { return c.Reason }

func (c *expression) phrases() []string { return []string{c.DenyIf} }

func (c *expression) reads(*toolcall.Call, *mask.Masker) string { return c.DenyIf }

func (c *expression) bind(r *reader) check {
	earlier := new(callList)
	return func(state engine.State) finding {
		if c.syntax.needs.History && !r.realTime && logOf(state.Own).Precedes(r.call) {
			return finding{unknown: outOfOrder}
		}
		if c.syntax.needs.History && !c.gate.admits(r.call.Tool) || c.gate.lacksKey(r) {
			return finding{}
		}
		if c.indexed != nil {
			if found, ok := c.lookUp(r, state); ok {
				return found
			}
		}
		defer earlier.reset()
		return c.evaluate(c.program, &celInput{reader: r, state: state, earlier: earlier})
	}
}

func (c *expression) evaluate(program cel.Program, in *celInput) finding {
	result, _, err := program.Eval(in)
	if err != nil {
		why := cmp.Or(in.missing, in.earlier.missing, "the expression failed: "+c.problem(err))
		return finding{unknown: why, overran: celvalue.PassedLimit(err)}
	}
	switch result.Value() {
	case true:
		return finding{codes: []string{c.Reason}}
	case false:
		return finding{}
	}
	return finding{unknown: "the expression gave neither true nor false"}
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
	case celvalue.PassedLimit(err):
		return "it passed its cost limit"
	case len(words) > safeWords:
		return strings.Join(words[:safeWords], " ")
	}
	return problem
}
