package celvalue

import (
	"fmt"
	"math"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/parser"

	"github.com/woulddeny/woulddeny/policy/internal/logic"
)

// Syntax is a parsed expression, whose macro calls were tracked.
type Syntax struct {
	*ast.AST
	Source string
	// ToolName is the variable or path that every call has.
	ToolName string
}

// Text is a part of the expression without its layout.
func (s Syntax) Text(e ast.Expr) string {
	text, err := parser.Unparse(e, s.SourceInfo(), parser.WrapOnOperators())
	if err != nil {
		return fmt.Sprint(s.Source, "#", e.ID())
	}
	return text
}

// Formula is a part of the expression in the form that proofs take.
func (s Syntax) Formula(e ast.Expr) logic.Formula {
	atom := logic.Atom{Text: s.Text(e), MayFail: true}
	if atom.Text == "true" {
		return logic.All{}
	}
	if e.Kind() != ast.CallKind {
		return atom
	}
	switch operands, operator := e.AsCall().Args(), e.AsCall().FunctionName(); operator {
	case operators.LogicalAnd:
		return logic.All{s.Formula(operands[0]), s.Formula(operands[1])}
	case operators.LogicalOr:
		return logic.Any{s.Formula(operands[0]), s.Formula(operands[1])}
	case operators.LogicalNot:
		return logic.Not{Formula: s.Formula(operands[0])}
	case operators.Equals:
		return s.oneOf(atom, operands[0], operands[1:])
	case operators.In:
		if operands[1].Kind() == ast.ListKind {
			return s.oneOf(atom, operands[0], operands[1].AsList().Elements())
		}
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		switch limit := literal(operands[1]).(type) {
		case int64:
			return Comparison(s.Text(operands[0]), operator, float64(limit))
		case float64:
			return Comparison(s.Text(operands[0]), operator, limit)
		}
	}
	return atom
}

// literal is nil for any other expression.
func literal(e ast.Expr) any {
	if e.Kind() != ast.LiteralKind {
		return nil
	}
	return e.AsLiteral().Value()
}

func (s Syntax) oneOf(otherwise logic.Atom, subject ast.Expr, values []ast.Expr) logic.Formula {
	f := logic.OneOf{Subject: s.Text(subject), MayFail: s.Text(subject) != s.ToolName}
	for _, value := range values {
		text, isText := literal(value).(string)
		if !isText {
			return otherwise
		}
		f.Values = append(f.Values, text)
	}
	return f
}

// Comparison sets a subject against a number with one of CEL's four operators of order.
func Comparison(subject, operator string, limit float64) logic.Formula {
	const unitsInOne, exactBelow = 10_000, 1e11
	units := math.Round(limit * unitsInOne)
	if math.Abs(limit) > exactBelow || units/unitsInOne != limit {
		return logic.Atom{Text: fmt.Sprint(subject, operator, limit), MayFail: true}
	}
	// The subject may be any fraction, so a limit that is not itself passed lies between two units.
	step := map[string]int64{operators.Less: -1, operators.Greater: 1}[operator]
	atMost := operator == operators.Less || operator == operators.LessEquals
	return logic.Bound{Subject: subject, AtMost: atMost, Limit: 2*int64(units) + step}
}
