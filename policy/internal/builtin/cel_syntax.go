package builtin

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
)

// celSyntax is what a checked expression's tree shows.
type celSyntax struct {
	needs engine.Needs
	// earlier is what it reads of the items of session.calls.
	earlier history.Reads
	// origins says that it reads session.origins, which needs no list of calls.
	origins bool
	// tools are patterns of names.
	tools, arguments, constants []string
}

func readSyntax(checked *ast.AST) celSyntax {
	var s celSyntax
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.AllMatcher()) {
		switch {
		case node.Kind() == ast.IdentKind:
			s.noteVariable(node)
		case node.Kind() == ast.LiteralKind:
			s.noteLiteral(node)
		case fieldOfCall(node) == "args":
			s.earlier = s.earlier.Union(history.Reads{Arguments: partRead(node)})
		case fieldOfCall(node) == "result":
			s.earlier = s.earlier.Union(history.Reads{Result: partRead(node)})
		}
	}
	return s
}

func (s *celSyntax) noteVariable(node ast.NavigableExpr) {
	name := variable(node)
	s.needs = s.needs.Union(engine.Needs{
		Arguments: name == "args", Time: name == "time",
		Session: strings.HasPrefix(name, "session."), History: name == "session.calls",
	})
	s.origins = s.origins || name == "session.origins"
	if name != "args" {
		return
	}
	var path []string
	for key, member, ok := memberTaken(node); ok; key, member, ok = memberTaken(member) {
		path = append(path, key)
	}
	if path != nil {
		s.arguments = with(s.arguments, strings.Join(path, "."))
	}
}

// variable is the name that a node is, if any. A leading dot only says that no macro's variable is meant.
func variable(node ast.Expr) string { return strings.TrimPrefix(node.AsIdent(), ".") }

// fieldOfCall is the field of an earlier call that a node selects, if any.
func fieldOfCall(node ast.NavigableExpr) string {
	if node.Kind() != ast.SelectKind || node.Children()[0].Type().TypeName() != earlierCallType.TypeName() {
		return ""
	}
	return node.AsSelect().FieldName()
}

// memberTaken finds the member that the expression takes of a node's value, as in node.key or node["key"].
func memberTaken(node ast.NavigableExpr) (key string, member ast.NavigableExpr, ok bool) {
	parent, found := node.Parent()
	switch {
	case !found:
	case parent.Kind() == ast.SelectKind:
		return parent.AsSelect().FieldName(), parent, true
	case parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == operators.Index:
		text, isText := parent.AsCall().Args()[1].AsLiteral().(types.String)
		return string(text), parent, isText
	}
	return "", nil, false
}

func partRead(node ast.NavigableExpr) history.Part {
	if key, _, ok := memberTaken(node); ok {
		return history.Part{Members: []string{key}}
	}
	return history.Part{Whole: true}
}

// noteLiteral files a literal by what it is compared with: a tool's name, something else that is known to be no
// argument, or the rest.
func (s *celSyntax) noteLiteral(node ast.NavigableExpr) {
	text, ok := literalText(node)
	user, found := node.Parent()
	inList := found && user.Kind() == ast.ListKind
	if inList {
		user, found = user.Parent()
	}
	if !ok || !found || user.Kind() != ast.CallKind && !inList {
		return
	}
	function := ""
	if user.Kind() == ast.CallKind {
		function = user.AsCall().FunctionName()
	}
	operands := user.Children()
	switch {
	case function == operators.Index:
	case slices.ContainsFunc(operands, namesTools):
		if form, known := toolPatternForms[function]; known {
			s.tools = with(s.tools, form.before+glob.Escape(text)+form.after)
		}
	case function == operators.In && !inList && variable(operands[1]) == "args":
		s.arguments = with(s.arguments, text)
	case function == "" || mayBeArgument(user):
		s.constants = with(s.constants, text)
	}
}

// toolPatternForms turn a test of a tool's name into a pattern.
var toolPatternForms = map[string]struct{ before, after string }{
	operators.Equals: {}, operators.NotEquals: {}, operators.In: {},
	"startsWith": {after: "*"}, "endsWith": {before: "*"}, "contains": {before: "*", after: "*"},
}

func namesTools(node ast.NavigableExpr) bool {
	return variable(node) == "tool" || variable(node) == "session.tools" || fieldOfCall(node) == "tool"
}

// mayBeArgument reports whether an expression reads args, or a macro's variable that is no earlier call.
func mayBeArgument(node ast.NavigableExpr) bool {
	variables := ast.MatchDescendants(node, ast.KindMatcher(ast.IdentKind))
	return slices.ContainsFunc(variables, func(v ast.NavigableExpr) bool { return v.Type().Kind() == types.DynKind })
}

func literalText(node ast.Expr) (string, bool) {
	switch literal := node.AsLiteral().(type) {
	case types.String:
		return string(literal), true
	case types.Int:
		return strconv.FormatInt(int64(literal), 10), true
	case types.Uint:
		return strconv.FormatUint(uint64(literal), 10), true
	case types.Double:
		return engine.Decimal(float64(literal)), true
	}
	return "", false
}
