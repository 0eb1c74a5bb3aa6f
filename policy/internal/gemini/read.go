package gemini

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

const (
	highestPriority = 999
	// mostRules counts a rule once for each of its tools and prefixes.
	mostRules = 10_000
)

var (
	topKeys = []string{"rule", "safety_checker"}
	// ruleKeys has name and description, which are ignored too, but only ever meant as comments.
	ruleKeys = []string{
		"toolName", "mcpName", "subagent", "argsPattern", "commandPrefix", "commandRegex", "decision", "priority",
		"modes", "interactive", "toolAnnotations", "allowRedirection", "allow_redirection", "denyMessage",
		"deny_message", "name", "description",
	}
	actions       = map[string]toolcall.Action{"allow": toolcall.Allow, "ask_user": toolcall.Ask, "deny": toolcall.Deny}
	approvalModes = []string{"default", "autoEdit", "yolo", "plan"}
)

// read adds one file's rules to the policy.
func (p *Policy) read(source engine.Source) error {
	top, places, err := readTOML(source)
	if err != nil {
		return err
	}
	rules, checkers := top.tables("rule", places["rule"]), top.tables("safety_checker", places["safety_checker"])
	for _, key := range top.otherKeys(topKeys) {
		if len(rules)+len(checkers) == 0 {
			top.fail(key, "Gemini CLI ignores %q and finds no rule in this file; start each rule with [[rule]]", key)
		}
		p.ignore(top, key, topKeys)
	}
	if top.err != nil {
		return top.err
	}
	for _, t := range rules {
		p.written = append(p.written, expand(t, readRule(t), mostRules-len(p.written))...)
		if t.err != nil {
			return t.err
		}
		for _, key := range t.otherKeys(ruleKeys) {
			p.ignore(t, key, ruleKeys)
		}
		p.noteMisuse(t)
	}
	for _, t := range checkers {
		p.checkers = append(p.checkers, expand(t, readScope(t), mostRules-len(p.checkers))...)
		if t.err != nil {
			return t.err
		}
	}
	return nil
}

func (p *Policy) note(t *table, key, message string) {
	p.ignored = append(p.ignored, engine.Problem{File: t.file, Line: t.lineOf(key), Rule: key, Message: message})
}

func (p *Policy) ignore(t *table, key string, known []string) {
	p.note(t, key, "Gemini CLI ignores this key; "+hint.Nearest(key, known))
}

// noteMisuse finds what Gemini CLI loads, but not as it was meant.
func (p *Policy) noteMisuse(t *table) {
	var conditions []string
	for _, key := range []string{"commandPrefix", "commandRegex", "argsPattern"} {
		switch {
		case !t.has(key):
		case t.values[key] == "":
			p.note(t, key, "an empty text is no condition, so it does not narrow the rule")
		case len(t.texts(key)) == 0:
			p.note(t, key, "the list is empty, so the rule matches nothing")
		default:
			conditions = append(conditions, key)
		}
	}
	if len(conditions) > 1 {
		p.note(t, conditions[1], "Gemini CLI reports an error and uses only "+conditions[0]+"; write two rules")
	}
	if len(conditions) > 0 && conditions[0] != "argsPattern" && t.values["toolName"] != shellTool {
		p.note(t, conditions[0], `Gemini CLI loads the rule but reports an error; set toolName = "`+shellTool+`"`)
	}
}

// readRule reads what all the tools and prefixes of a [[rule]] share.
func readRule(t *table) rule {
	r := readScope(t)
	r.Action = actions[t.text("decision")]
	if r.Action == "" {
		t.fail("decision", `a rule needs decision = "allow", "ask_user" or "deny"`)
	}
	priority := -1.0
	switch number := t.values["priority"].(type) {
	case int64:
		priority = float64(number)
	case float64:
		priority = number
	}
	if priority < 0 || priority > highestPriority || priority != math.Trunc(priority) {
		t.fail("priority", "a rule needs a priority, a whole number from 0 to %d; the highest wins", highestPriority)
	}
	r.rank = int(priority)
	if isAdminFile(t.file) {
		r.rank += adminRank
	}
	for _, key := range []string{"allow_redirection", "allowRedirection"} {
		if allowed, set := t.flag(key); set {
			r.allowsRedirection = allowed
		}
	}
	// The messages change no decision, but Gemini CLI drops the whole file if one is not a text.
	t.text("denyMessage")
	t.text("deny_message")
	return r
}

// isAdminFile reports whether a file is in the system's policy folder, as Linux, Windows or macOS names it.
func isAdminFile(file string) bool {
	file = "/" + strings.ToLower(strings.ReplaceAll(file, `\`, "/"))
	return strings.Contains(file, "/gemini-cli/policies/") || strings.Contains(file, "/geminicli/policies/")
}

// readScope reads the keys that say where a rule or a safety checker applies.
func readScope(t *table) rule {
	r := rule{Rule: engine.Rule{File: t.file, Line: t.line}, server: t.text("mcpName"), subagent: t.text("subagent")}
	for _, key := range []string{"mcpName", "subagent"} {
		if t.values[key] == "" {
			t.fail(key, "%s is empty; give a name or remove the key", key)
		}
	}
	optional[[]any](t, "modes", `a list, such as ["default"]`)
	modes := t.texts("modes")
	for _, mode := range modes {
		if !slices.Contains(approvalModes, mode) {
			t.fail("modes", "%q is no approval mode; use %s", mode, strings.Join(approvalModes, ", "))
		}
	}
	if len(modes) > 0 {
		r.sessions = fmt.Sprintf(" in modes %s", slices.Sorted(slices.Values(modes)))
		r.dormant = !slices.Contains(modes, "default")
	}
	if interactive, set := t.flag("interactive"); set {
		r.sessions += fmt.Sprintf(" if interactive is %t", interactive)
		r.dormant = r.dormant || !interactive
	}
	r.annotations, _ = optional[map[string]any](t, "toolAnnotations", "a table, such as { readOnlyHint = true }")
	return r
}

// expand makes a rule for each tool and condition of a table, but no more than there is room for.
func expand(t *table, shared rule, room int) []*rule {
	tools, conditions := t.texts("toolName"), readConditions(t)
	if !t.has("toolName") || slices.Contains(tools, "") {
		t.fail("toolName", `a rule needs a toolName; "*" stands for every tool`)
	}
	if len(tools)*len(conditions) > room {
		t.fail("toolName", "the policy has more than %d rules, counting each tool and prefix; use patterns", mostRules)
	}
	if t.err != nil {
		return nil
	}
	var rules []*rule
	for _, c := range conditions {
		for _, tool := range tools {
			r := shared
			r.tool, r.condition = qualified(r.server, tool), c
			r.describe()
			rules = append(rules, &r)
		}
	}
	return rules
}

// readConditions gives one nil condition for a rule that has none.
func readConditions(t *table) []*condition {
	prefixes, command, arguments := t.texts("commandPrefix"), t.text("commandRegex"), t.text("argsPattern")
	if t.has("commandPrefix") && t.values["commandPrefix"] != "" {
		conditions := make([]*condition, len(prefixes))
		for i, prefix := range prefixes {
			conditions[i] = prefixCondition(prefix)
		}
		return conditions
	}
	key, written := "commandRegex", command
	if command == "" {
		key, written = "argsPattern", arguments
	}
	if written == "" {
		return []*condition{nil}
	}
	c, err := patternCondition(key, written)
	if err != nil {
		t.fail(key, "Gemini CLI would drop this rule: %s %v", key, err)
	}
	return []*condition{c}
}
