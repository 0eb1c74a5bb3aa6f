package agentgateway

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/woulddeny/woulddeny/policy/internal/logic"
)

// pathOf is empty unless the expression is a variable or a chain of its fields.
func pathOf(e ast.Expr) string {
	if e.Kind() == ast.IdentKind {
		return e.AsIdent()
	}
	if e.Kind() == ast.SelectKind {
		if base := pathOf(e.AsSelect().Operand()); base != "" {
			return base + "." + e.AsSelect().FieldName()
		}
	}
	return ""
}

// needsOtherRequest reports whether an expression can be true only with a prompt, resource or task to read.
func needsOtherRequest(e ast.Expr) bool {
	if e.Kind() != ast.CallKind {
		base, _, _ := strings.Cut(strings.TrimPrefix(pathOf(e), "mcp."), ".")
		return strings.HasPrefix(pathOf(e), "mcp.") && slices.Contains(otherRequests, "mcp."+base)
	}
	call := e.AsCall()
	switch operands := call.Args(); call.FunctionName() {
	case operators.LogicalAnd:
		return slices.ContainsFunc(operands, needsOtherRequest)
	case operators.LogicalOr:
		return needsOtherRequest(operands[0]) && needsOtherRequest(operands[1])
	case operators.Equals, operators.NotEquals, operators.In:
		return slices.ContainsFunc(operands, readsOtherRequest)
	case "startsWith", "endsWith", "contains", "matches":
		return call.IsMemberFunction() && readsOtherRequest(call.Target())
	}
	return false
}

// readsOtherRequest reports whether an expression fails on a tool call, which has() does not.
func readsOtherRequest(e ast.Expr) bool {
	return e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() && needsOtherRequest(e)
}

// toolsIn gives patterns that match with or without the target, as the traffic may have either.
func toolsIn(formula logic.Formula) (tools []string) {
	var parts []logic.Formula
	switch f := formula.(type) {
	case logic.All:
		parts = f
	case logic.Any:
		parts = f
	case logic.Not:
		parts = append(parts, f.Formula)
	case logic.OneOf:
		for _, name := range f.Values {
			if f.Subject == toolName {
				tools = append(tools, "*"+name)
			}
		}
	}
	for _, part := range parts {
		tools = append(tools, toolsIn(part)...)
	}
	return distinct(tools)
}
