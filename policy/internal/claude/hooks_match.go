package claude

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/woulddeny/woulddeny/policy/shell"
	"github.com/woulddeny/woulddeny/toolcall"
)

var listOfNames = regexp.MustCompile(`^[\w ,|-]+$`)

// matcherOf reads a matcher, which is a star, a list of names, or a JavaScript pattern that may match anywhere.
func matcherOf(matcher string) func(tool string) fit {
	if matcher == "*" {
		return func(string) fit { return yes }
	}
	if listOfNames.MatchString(matcher) {
		names := strings.FieldsFunc(matcher, func(c rune) bool { return c == '|' || c == ',' || c == ' ' })
		return func(tool string) fit {
			return surely(slices.ContainsFunc(names, func(name string) bool { return canonical(name) == tool }))
		}
	}
	pattern, err := regexp2.Compile(matcher, regexp2.ECMAScript)
	if err != nil {
		return func(string) fit { return maybe }
	}
	pattern.MatchTimeout = time.Second
	return func(tool string) fit {
		matches, err := pattern.MatchString(tool)
		return max(surely(matches), possibly(err != nil))
	}
}

// fires is how surely Claude Code starts a hook for the call.
func (q *request) fires(h *hook) fit {
	f, condition := h.matches(q.tool), h.handler.Get("if").Str
	if f == no || condition == "" {
		return f
	}
	r, err := parseRule(entry{text: condition}, toolcall.Allow, h.scope)
	if err != nil {
		return maybe
	}
	return min(f, q.meets(r, h.scope))
}

// meets is how surely the call fits a hook's if, which is written as a permission rule.
func (q *request) meets(r *rule, s scope) fit {
	named, known := r.fitsName(q.tool), tools[q.tool]
	if r.tool == edit && known.kind == editTool || r.tool == read && known.kind == readTool {
		named = max(named, maybe)
	}
	given := q.argument(known.argument)
	switch {
	case named == no || r.bare():
		return named
	case !given.Exists():
		return maybe
	case known.kind == readTool || known.kind == editTool:
		return min(named, parsePathPattern(r.specifier, toolcall.Allow, s).fit(q.place, q.resolve(q.cwd, given.Str)))
	case !r.isForCommands():
		return maybe
	}
	script, err := shell.Parse(given.Str)
	// Claude Code starts the hook if it cannot tell: for a pattern with arguments, that is on any expansion.
	hasArguments := strings.Contains(strings.TrimSuffix(r.command.text, " *"), " ")
	if err != nil || hasArguments && script.Has.Any(shell.Substitution|shell.Variable) {
		return named
	}
	f := no
	for _, c := range script.Commands {
		f = max(f, formsOf(c).restrictedBy(r))
	}
	return min(named, f)
}
