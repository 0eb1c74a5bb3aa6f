package builtin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/python/pyre"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var argValidationType = &ruleType{
	name: "arg_validation", risk: 85, parse: parseArgValidation,
	keys: []key{
		{name: "tool", schema: ofType("string"), required: true},
		{name: "constraints", schema: mapOf(object(constraintKeys)), required: true},
	},
}

// argValidation constrains the arguments of the tools that match Tool.
type argValidation struct {
	Tool        glob.Pattern
	Constraints []constraint
}

// constraint is the checks on one argument. A length of -1 is not checked.
type constraint struct {
	Argument, Type       string
	AllowedValues        string // a JSON list, or empty
	MaxLength, MinLength int
	BlockedTerms         []string
	BlockedPatterns      []*pyre.Pattern
}

// constraintKeys are the checks, in the order that they run.
var constraintKeys = []key{
	{name: "type", schema: oneOf("str", "int", "float", "bool", "list", "dict")},
	{name: "allowed_values", schema: ofType("array")},
	{name: "max_length", schema: ofType("integer")},
	{name: "min_length", schema: ofType("integer")},
	{name: "blocked_terms", schema: texts()},
	{name: "blocked_patterns", schema: texts()},
}

// typeNames are Python's, by kind of value. Null, which comes first, has none.
var typeNames = []string{
	jsontree.Bool: "bool", jsontree.Int: "int", jsontree.Float: "float",
	jsontree.String: "str", jsontree.Array: "list", jsontree.Object: "dict",
}

func parseArgValidation(_ *Policy, fields yamlfile.Map) options {
	a := &argValidation{Tool: glob.New(fields.Need("tool").Text(""))}
	for _, entry := range fields.Need("constraints").Entries() {
		checks := entry.Map(names(constraintKeys)...)
		checks.Get("allowed_values").List() // fails on anything but a list
		a.Constraints = append(a.Constraints, constraint{
			Argument:        entry.Name(),
			Type:            checks.Get("type").OneOf("type", "", typeNames[1:]...),
			AllowedValues:   checks.Get("allowed_values").JSON(),
			MaxLength:       checks.Get("max_length").Count(-1),
			MinLength:       checks.Get("min_length").Count(-1),
			BlockedTerms:    sorted(checks.Get("blocked_terms").Texts()),
			BlockedPatterns: parsePatterns(checks.Get("blocked_patterns")),
		})
	}
	if len(a.Constraints) == 0 {
		fields.Fail("constraints is empty; name an argument or remove the rule")
	}
	return a
}

func (*argValidation) needs() engine.Needs { return engine.Needs{Arguments: true} }

func (a *argValidation) tool() *glob.Pattern { return &a.Tool }

type boundConstraint struct {
	*constraint
	allowed []jsontree.Value
	terms   []string
	sieve   *pyre.Sieve
	marks   pyre.Marks
}

func (a *argValidation) bind(r *reader) check {
	bound := make([]boundConstraint, len(a.Constraints))
	for i := range bound {
		b := &bound[i]
		b.constraint = &a.Constraints[i]
		b.sieve = pyre.NewSieve(b.BlockedPatterns)
		for _, pattern := range b.BlockedPatterns {
			compile(pattern)
		}
		if b.AllowedValues != "" {
			b.allowed = slices.Collect(jsontree.Parse(b.AllowedValues).Items())
		}
		for _, term := range b.BlockedTerms {
			b.terms = append(b.terms, pytext.Lower(term))
		}
	}
	return func(engine.State) (f finding) {
		if !a.Tool.Match(r.call.Tool) {
			return f
		}
		if r.call.Arguments == "" {
			return finding{unknown: noArguments}
		}
		args := r.parsed()
		for i := range bound {
			name, failed, err := bound[i].check(args)
			if err != nil {
				f.unknown, f.overran = err.Error(), errors.Is(err, pyre.ErrGaveUp)
			}
			if failed != "" && f.codes == nil {
				f.codes = []string{"ARG_VALIDATION:" + name + ":" + failed}
			}
			if failed != "" && !slices.Contains(f.paths, name) {
				f.paths = append(f.paths, name)
			}
		}
		return f
	}
}

// check names the argument and the first check that it fails.
func (b *boundConstraint) check(args jsontree.Value) (name, failed string, err error) {
	if args.Kind() != jsontree.Object {
		failed, err = b.checkContent(pytext.Str(args))
		return "*", failed, err
	}
	value, present := args.Get(b.Argument)
	switch {
	case !present:
	case b.Type != "" && b.Type != typeNames[value.Kind()]:
		failed = "type"
	case b.AllowedValues != "" && !isAmong(value, b.allowed):
		failed = "allowed_values"
	default:
		failed, err = b.checkText(pytext.Str(value))
	}
	return b.Argument, failed, err
}

func (b *boundConstraint) checkText(text string) (string, error) {
	switch {
	case b.MaxLength >= 0 && pytext.Len(text) > b.MaxLength:
		return "max_length", nil
	case b.MinLength >= 0 && pytext.Len(text) < b.MinLength:
		return "min_length", nil
	}
	return b.checkContent(text)
}

func (b *boundConstraint) checkContent(text string) (failed string, err error) {
	if len(b.terms) > 0 {
		lower := pytext.Lower(text)
		if slices.ContainsFunc(b.terms, func(term string) bool { return strings.Contains(lower, term) }) {
			return "blocked_terms", nil
		}
	}
	b.marks = b.sieve.Scan(text, b.marks)
	for i, pattern := range b.BlockedPatterns {
		if !b.marks.Has(i) {
			continue
		}
		found, gaveUp := pattern.Search(text)
		if found {
			return "blocked_patterns", nil
		}
		if gaveUp != nil {
			err = gaveUp
		}
	}
	return "", err
}

func (a *argValidation) reads(call *toolcall.Call, masker *mask.Masker) string {
	args := jsontree.Parse(string(cmp.Or(call.Arguments, "{}")))
	var parts []string
	for _, c := range a.Constraints {
		shown := "absent"
		if value, ok := args.Get(c.Argument); ok {
			shown = masker.Clipped(c.Argument, pytext.Str(value), longestValue)
		}
		parts = append(parts, c.Argument+": "+shown)
	}
	return strings.Join(parts, "; ")
}

// A statedCheck is one that a constraint has, under its key, with its value and as a phrase.
type statedCheck struct {
	key    string
	value  any
	phrase string
}

func (c *constraint) stated() []statedCheck {
	var all []statedCheck
	add := func(key string, value any, format string) {
		all = append(all, statedCheck{key: key, value: value, phrase: c.Argument + " " + fmt.Sprintf(format, value)})
	}
	if c.Type != "" {
		add("type", c.Type, "is %s")
	}
	if c.AllowedValues != "" {
		add("allowed_values", json.RawMessage(c.AllowedValues), "in %s")
	}
	if c.MaxLength >= 0 {
		add("max_length", c.MaxLength, "at most %d long")
	}
	if c.MinLength >= 0 {
		add("min_length", c.MinLength, "at least %d long")
	}
	if len(c.BlockedTerms) > 0 {
		add("blocked_terms", c.BlockedTerms, "without %q")
	}
	if len(c.BlockedPatterns) > 0 {
		add("blocked_patterns", c.BlockedPatterns, "not matching %v")
	}
	return all
}

func (a *argValidation) phrases() []string {
	var all []string
	for _, c := range a.Constraints {
		for _, stated := range c.stated() {
			all = append(all, stated.phrase)
		}
	}
	return all
}

var ignoresCase = regexp.MustCompile(`\(\?[a-z]*i`)

func (a *argValidation) problems() []string {
	var all []string
	for _, c := range a.Constraints {
		for _, pattern := range c.BlockedPatterns {
			if hasLetters(pattern.String()) && !ignoresCase.MatchString(pattern.String()) {
				all = append(all,
					fmt.Sprintf("the pattern %s is case-sensitive; start it with (?i) to block any case", pattern))
			}
		}
	}
	return all
}

func (a *argValidation) ag2Arguments() []string {
	var constraints []string
	for _, c := range a.Constraints {
		var checks []string
		for _, stated := range c.stated() {
			checks = append(checks, python(stated.key)+": "+python(stated.value))
		}
		constraints = append(constraints, python(c.Argument)+": {"+strings.Join(checks, ", ")+"}")
	}
	return []string{python(a.Tool), "{" + strings.Join(constraints, ", ") + "}"}
}

func isAmong(value jsontree.Value, all []jsontree.Value) bool {
	return slices.ContainsFunc(all, func(other jsontree.Value) bool { return pytext.Equal(value, other) })
}
