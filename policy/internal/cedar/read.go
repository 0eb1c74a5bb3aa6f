package cedar

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	cedargo "github.com/cedar-policy/cedar-go"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Limits on one rule. cedar-go's parser has none, and recurses.
const (
	deepestBrackets = 200
	longestRule     = 50_000 // characters outside strings and comments
)

var (
	extensionClause = lazily(`\b(?:when|unless)\s+(?:temporal|guardrails)\b`)
	stringOrComment = lazily(`"(?:[^"\\]|\\.)*"|//.*`)
	longPath        = lazily(`(?:\.\s*\w+\s*){64}`) // `has a.b.c` expands to the square of its length
	hasPath         = lazily(`\bhas\s+\w+(?:\s*\.\s*\w+)+`)
	fraction        = lazily(`\d\.\d`)
	errorPlace      = lazily(`(?:parse error at )?<input>:(\d+):\d+:?\s*`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func hasExtension(source engine.Source, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(source.File)))
}

// A passage is text that starts at a line of a file.
type passage struct {
	file string
	line int
	text string
}

func (t passage) errorAt(offset int, format string, args ...any) error {
	line := t.line + strings.Count(t.text[:min(offset, len(t.text))], "\n")
	return fmt.Errorf("%s:%d: %s", t.file, line, fmt.Sprintf(format, args...))
}

func (p *Policy) read(source engine.Source) error {
	whole := passage{file: source.File, line: 1, text: source.Text}
	switch {
	case hasExtension(source, ".cedar"):
		return p.readRules(whole)
	case hasExtension(source, ".yaml", ".yml"):
		return p.readMapping(source)
	case hasExtension(source, ".json"):
		return p.readEntities(whole)
	}
	return fmt.Errorf("%s is no part of a Cedar policy; name .cedar files, entities in .json files, "+
		"and a %s in a .yaml file", source.File, mappingKey)
}

func (p *Policy) readRules(t passage) error {
	if err := checkLimits(t); err != nil {
		return err
	}
	list, err := cedargo.NewPolicyListFromBytes(t.file, []byte(t.text))
	if err != nil {
		return syntaxError(t, err)
	}
	for _, parsed := range list {
		r := newRule(parsed, len(p.rules))
		r.File, r.Line = t.file, t.line+parsed.Position().Line-1
		p.rules = append(p.rules, r)
	}
	return nil
}

// overgrownAt finds where rules become far larger than their text, or gives -1. The parser repeats x for each name in
// `x has a.b.c`, and then goes through every copy.
func overgrownAt(code string) int {
	const spareCharacters, timesItsText = 20_000, 10
	names := map[int]int{}
	for _, at := range hasPath().FindAllStringIndex(code, -1) {
		names[at[0]] = 1 + strings.Count(code[at[0]:at[1]], ".")
	}
	// Each open bracket has the size of what is finished in it, and of the operand that is being read.
	type sizes struct{ finished, operand int }
	open := []sizes{{}}
	for i, c := range []byte(code) {
		inner := &open[len(open)-1]
		inner.operand = inner.operand*max(1, names[i]) + 1
		switch {
		case inner.finished+inner.operand > spareCharacters+timesItsText*len(code):
			return i
		case strings.IndexByte("([{", c) >= 0:
			open = append(open, sizes{})
		case strings.IndexByte(")]}", c) >= 0 && len(open) > 1:
			open = open[:len(open)-1]
			open[len(open)-1].operand += inner.finished + inner.operand
		case strings.IndexByte("&|,;", c) >= 0:
			*inner = sizes{finished: inner.finished + inner.operand}
		}
	}
	return -1
}

func checkLimits(t passage) error {
	code := stringOrComment().ReplaceAllStringFunc(t.text, func(s string) string { return strings.Repeat(" ", len(s)) })
	if at := extensionClause().FindStringIndex(code); at != nil {
		return t.errorAt(at[0], "`%s` is AgentCore's addition to Cedar, and is not supported; "+
			"judge the other rules without this one", strings.Join(strings.Fields(code[at[0]:at[1]]), " "))
	}
	if at := longPath().FindStringIndex(code); at != nil {
		return t.errorAt(at[0], "a path has 64 attributes or more; shorten it")
	}
	if at := overgrownAt(code); at >= 0 {
		return t.errorAt(at, "the rule nests `has` with a path too deeply; split it")
	}
	depth, length := 0, 0
	for i, c := range []byte(code) {
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ';':
			depth, length = 0, 0
		}
		length++
		if depth > deepestBrackets {
			return t.errorAt(i, "brackets are nested more than %d deep; split the rule", deepestBrackets)
		}
		if length > longestRule {
			return t.errorAt(i, "the rule has more than %d characters outside its strings; split it", longestRule)
		}
	}
	return nil
}

// syntaxError takes the line out of cedar-go's message, which is the only place that has it.
func syntaxError(t passage, err error) error {
	message, line := strings.TrimPrefix(err.Error(), "parser error: "), 1
	if place := errorPlace().FindStringSubmatch(message); place != nil {
		line, _ = strconv.Atoi(place[1]) // digits
		message = strings.Replace(message, place[0], "", 1)
	}
	lines := strings.Split(strings.TrimRight(t.text, " \t\r\n"), "\n")
	line = max(1, min(line, len(lines))) // an early end is the last line's fault
	fix := `a rule reads: forbid(principal, action, resource) when { condition };`
	switch {
	case strings.Contains(message, "want ;"):
		fix = "end each rule with a semicolon"
	case strings.Contains(lines[line-1], "?principal") || strings.Contains(lines[line-1], "?resource"):
		fix = "templates are not read, so write an entity in place of ?principal or ?resource"
	case fraction().MatchString(lines[line-1]):
		fix += ` and a fraction is compared as in amount.greaterThan(decimal("1.5"))`
	}
	return fmt.Errorf("%s:%d: not valid Cedar at %s; %s", t.file, t.line+line-1, message, fix)
}
