package rego

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// globDelimiters are the characters that a single star does not cross, given glob.match's second operand.
func globDelimiters(operand *ast.Term) string {
	list, isList := operand.Value.(*ast.Array)
	if !isList {
		return ""
	}
	if list.Len() == 0 {
		return "."
	}
	var all strings.Builder
	list.Foreach(func(item *ast.Term) {
		delimiter, _ := item.Value.(ast.String)
		all.WriteString(string(delimiter))
	})
	return all.String()
}

// globWays bounds the ways in which OPA's matcher may try to lay a pattern over a text. It backtracks, and keeps
// memory for each way.
func globWays(pattern, delimiters, text string) float64 {
	// The ways of the parts before the last brace, of the finished alternatives since, and of the one under way.
	before, alternatives, now := 1.0, 0.0, 1.0
	// Stars that stop at the same character do so in order, which leaves fewer ways.
	var alike [256]float64
	for at := 0; at < len(pattern); at++ {
		switch pattern[at] {
		case '\\':
			at++
		case ',':
			alternatives, now = alternatives+now, 1
			clear(alike[:])
		case '{', '}':
			before, alternatives, now = before*(alternatives+now), 0, 1
			clear(alike[:])
		case '*':
			rest := strings.TrimLeft(pattern[at:], "*")
			crossesAll := delimiters == "" || len(pattern[at:])-len(rest) > 1
			at = len(pattern) - len(rest) - 1
			switch {
			case rest == "":
			case crossesAll: // it takes the place of the stars before it
				now = max(now, 1+stops(rest[0], "", text))
				clear(alike[:])
			default:
				alike[rest[0]]++
				now *= 1 + stops(rest[0], delimiters, text)/alike[rest[0]]
			}
		}
	}
	return before * (alternatives + now)
}

// stops is the most places at which a star can end between two delimiters, if next follows it in the pattern.
func stops(next byte, delimiters, text string) float64 {
	most := 0
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(delimiters, r) }) {
		places := len(part)
		if strings.IndexByte(`?[{},\`, next) < 0 {
			places = strings.Count(part, string([]byte{next}))
		}
		most = max(most, places)
	}
	return float64(most)
}
