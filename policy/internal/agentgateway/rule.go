package agentgateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/ext"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
	"github.com/woulddeny/woulddeny/toolcall"
)

type kind string

const (
	allow   kind = "allow"
	deny    kind = "deny"
	require kind = "require"

	toolName = "mcp.tool.name"
)

// otherRequests are what a rule reads of requests that are no tool calls.
var otherRequests = []string{"mcp.prompt", "mcp.resource", "mcp.task"}

type rule struct {
	engine.Rule
	kind    kind
	program cel.Program
	formula logic.Formula
	// forOtherRequests says that the rule cannot hold for a tool call.
	forOtherRequests bool
	// foreign is the first thing that it reads beside mcp and jwt, such as request.
	foreign string
	faults  []string
}

// environment declares nothing, since the gateway checks no types either.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.EnableMacroCallTracking(), cel.OptionalTypes(), ext.Strings())
})

func (reader *reader) newRule(k kind, n yamlfile.Node) *rule {
	reader.count++
	r := &rule{kind: k, Rule: engine.Rule{
		ID: fmt.Sprint(k, reader.count), File: reader.file, Line: n.Line, Action: toolcall.Deny,
	}}
	if k == allow {
		r.Action = toolcall.Allow
	}
	if err := r.compile(n.Text("")); err != nil {
		n.Fail("not valid CEL: %v", err)
	}
	return r
}

func (r *rule) compile(text string) error {
	env, err := environment()
	if err != nil {
		return err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return errors.New(issues.Errors()[0].Message)
	}
	tree := celvalue.Syntax{AST: parsed.NativeRep(), Source: text, ToolName: toolName}
	r.Text, r.formula = string(r.kind)+" "+tree.Text(tree.Expr()), tree.Formula(tree.Expr())
	r.forOtherRequests = needsOtherRequest(tree.Expr())
	r.Tools = toolsIn(r.formula)
	r.AppliesTo = func(tool string) bool {
		holds, doubt := r.holds(request{tool: tool})
		return doubt != "" || holds != (r.kind == require)
	}
	r.noteReads(tree.Expr())
	r.program, err = celvalue.Program(env, parsed)
	return err
}

func (r *rule) noteReads(whole ast.Expr) {
	own := []string{"mcp", "jwt"}
	ast.PreOrderVisit(whole, ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			own = append(own, e.AsComprehension().IterVar(), e.AsComprehension().AccuVar())
		}
		switch steps := strings.Split(pathOf(e), "."); {
		case steps[0] == "":
		case !slices.Contains(own, steps[0]):
			r.foreign = cmp.Or(r.foreign, steps[0])
		case len(steps) == 2 && steps[0] == "jwt" && steps[1] != "sub":
			if claim := steps[1:]; !slices.ContainsFunc(r.Claims, func(c []string) bool { return c[0] == claim[0] }) {
				r.Claims = append(r.Claims, claim)
			}
		case len(steps) == 3 && steps[0] == "mcp" && steps[1] == "tool" && steps[2] != "name" && steps[2] != "target",
			len(steps) == 2 && steps[0] == "mcp" && steps[1] != "tool" && !slices.Contains(otherRequests, pathOf(e)):
			r.faults = distinct(append(r.faults, "agentgateway has no "+pathOf(e)+
				" when it authorizes a call, only mcp.tool.name and mcp.tool.target"))
		}
	}))
}
