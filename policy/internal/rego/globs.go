package rego

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gobwas/glob"
	"github.com/gobwas/glob/syntax"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"
)

// withoutBacktracking takes glob.match, whose time and memory can grow exponentially with a pattern's stars and
// braces. It has regex.match answer for a pattern with several.
func withoutBacktracking(globMatch, regexMatch topdown.BuiltinFunc) topdown.BuiltinFunc {
	return func(ctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		pattern, _ := operands[0].Value.(ast.String)
		_, isText := operands[2].Value.(ast.String)
		choices := strings.Count(string(pattern), "*") + strings.Count(string(pattern), "{")
		if choices < 2 || !isText {
			return globMatch(ctx, operands, yield)
		}
		delimiters, ok := globDelimiters(operands[1])
		if _, err := glob.Compile(string(pattern)); err != nil || !ok {
			return globMatch(ctx, operands, yield) // which says what is wrong
		}
		translated := ast.StringTerm(globAsRegexp(string(pattern), delimiters))
		return regexMatch(ctx, []*ast.Term{translated, operands[2]}, yield)
	}
}

// globDelimiters are the characters that * and ? do not match, given glob.match's second operand.
func globDelimiters(operand *ast.Term) (delimiters string, ok bool) {
	if _, isNull := operand.Value.(ast.Null); isNull {
		return "", true
	}
	runes, err := builtins.RuneSliceOperand(operand.Value, 2)
	if len(runes) == 0 {
		return ".", err == nil
	}
	return string(runes), err == nil
}

// globAsRegexp takes a valid pattern.
func globAsRegexp(pattern, delimiters string) string {
	one := "."
	if delimiters != "" {
		one = "[^" + inClass(delimiters) + "]"
	}
	signs := map[syntax.TokenType]string{
		syntax.Single: one, syntax.Any: one + "*", syntax.Super: ".*",
		syntax.TermsOpen: "(?:", syntax.TermSeparator: "|", syntax.TermsClose: ")",
		syntax.RangeOpen: "[", syntax.Not: "^", syntax.RangeBetween: "-", syntax.RangeClose: "]",
	}
	var out strings.Builder
	tokens, inRange := syntax.NewLexer(pattern), false
	for token := tokens.Next(); token.Type != syntax.EOF && token.Type != syntax.Error; token = tokens.Next() {
		switch sign, isSign := signs[token.Type]; {
		case isSign:
			out.WriteString(sign)
		case inRange:
			out.WriteString(inClass(token.Data))
		default:
			out.WriteString(regexp.QuoteMeta(token.Data))
		}
		inRange = token.Type == syntax.RangeOpen || inRange && token.Type != syntax.RangeClose
	}
	return `(?s)\A(?:` + out.String() + `)\z`
}

func inClass(characters string) string {
	var out strings.Builder
	for _, r := range characters {
		fmt.Fprintf(&out, `\x{%x}`, r)
	}
	return out.String()
}
