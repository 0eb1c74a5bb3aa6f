package builtin

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var allowlistType = &ruleType{
	name: "tool_allowlist", risk: 80, parse: parseAllowlist,
	keys: []key{{name: "allowed", schema: texts(), required: true}},
}

var blocklistType = &ruleType{
	name: "tool_blocklist", risk: 80, parse: parseBlocklist,
	keys: []key{{name: "blocked", schema: texts(), required: true}},
}

// wildcards are the characters that make a name a pattern.
const wildcards = "*?["

// toolList is a tool_allowlist or a tool_blocklist.
type toolList struct {
	Patterns glob.Set
	Blocks   bool
}

func parseAllowlist(_ *Policy, fields yamlfile.Map) options {
	return &toolList{Patterns: glob.NewSet(sorted(fields.Need("allowed").Texts()))}
}

func parseBlocklist(_ *Policy, fields yamlfile.Map) options {
	blocked := fields.Need("blocked")
	if len(blocked.Texts()) == 0 {
		blocked.Fail("blocked is empty; name a tool or remove the rule")
	}
	return &toolList{Patterns: glob.NewSet(sorted(blocked.Texts())), Blocks: true}
}

func (*toolList) needs() engine.Needs { return engine.Needs{} }

func (l *toolList) bind(r *reader) check {
	denied := finding{codes: []string{"TOOL_NOT_ALLOWED"}}
	if l.Blocks {
		denied = finding{codes: []string{"TOOL_BLOCKED"}}
	}
	return func(engine.State) finding {
		if l.Patterns.Match(r.call.Tool) == l.Blocks {
			return denied
		}
		return finding{}
	}
}

func (*toolList) reads(call *toolcall.Call, masker *mask.Masker) string {
	return "the tool's name, " + masker.Name(call.Tool)
}

func (l *toolList) phrases() []string {
	var all []string
	for _, pattern := range l.Patterns {
		all = append(all, pattern.String())
	}
	return all
}

func (l *toolList) ag2Arguments() []string {
	return []string{python(append(glob.Set{}, l.Patterns...))} // an empty list is [], not None
}

func (l *toolList) problems() []string {
	at := slices.IndexFunc(l.Patterns, func(g glob.Pattern) bool { return hasLetters(g.String()) })
	if !l.Blocks || at < 0 {
		return nil
	}
	return []string{fmt.Sprintf("block patterns are case-sensitive: %s does not stop the same name in another case; "+
		"an allowlist has no such gap", l.Patterns[at])}
}

func (l *toolList) hides(id string, later *rule) (problems []string, wholly bool) {
	if !l.Blocks && len(l.Patterns) == 0 {
		return []string{"hidden: " + id + " allows no tool"}, true
	}
	for _, pattern := range later.toolPatterns() {
		if l.Blocks && l.covers(pattern) || !l.Blocks && l.isDisjointFrom(pattern) {
			problems = append(problems, fmt.Sprintf("hidden for %s: %s already denies it", pattern, id))
		}
	}
	return problems, false
}

// literalStart is the part of a pattern before its first wildcard, and whether that is all of it.
func literalStart(g glob.Pattern) (start string, whole bool) {
	at := strings.IndexAny(g.String(), wildcards)
	if at < 0 {
		return g.String(), true
	}
	return g.String()[:at], false
}

// covers is true only where it is sure: for a name, or for a pattern under a wider prefix.
func (l *toolList) covers(other glob.Pattern) bool {
	if name, whole := literalStart(other); whole {
		return l.Patterns.Match(name)
	}
	return slices.ContainsFunc(l.Patterns, func(g glob.Pattern) bool {
		start, _ := literalStart(g)
		return g.String() == other.String() || g.String() == start+"*" && strings.HasPrefix(other.String(), start)
	})
}

// isDisjointFrom is true only where it is sure that no name matches both.
func (l *toolList) isDisjointFrom(other glob.Pattern) bool {
	otherStart, isName := literalStart(other)
	if isName {
		return !l.Patterns.Match(otherStart)
	}
	return !slices.ContainsFunc(l.Patterns, func(g glob.Pattern) bool {
		start, whole := literalStart(g)
		return strings.HasPrefix(start, otherStart) || !whole && strings.HasPrefix(otherStart, start)
	})
}

func (l *toolList) propose(d denial) []engine.Edit {
	if !l.Blocks {
		return []engine.Edit{{Kind: "allow_tool", Phrase: "allow {tool}", Tool: d.call.Tool}}
	}
	var edits []engine.Edit
	for _, pattern := range l.Patterns {
		if !pattern.Match(d.call.Tool) {
			continue
		}
		e := engine.Edit{Kind: "unblock_tool", Phrase: "unblock {tool}", Tool: pattern.String()}
		if strings.ContainsAny(e.Tool, wildcards) {
			e.Caveat = "it unblocks every tool that the pattern matches, also those not in the traffic"
		}
		edits = append(edits, e)
	}
	return edits
}

func (l *toolList) apply(e engine.Edit, fields *yaml.Node) (emptied bool) {
	if !l.Blocks {
		appendNodes(list(fields, "allowed"), textNode(glob.Escape(e.Tool)))
		return false
	}
	blocked := list(fields, "blocked")
	var left []*yaml.Node
	for _, item := range blocked.Content {
		if resolved(item).Value == e.Tool {
			keepComments(fields, item)
		} else {
			left = append(left, item)
		}
	}
	blocked.Content = left
	return len(left) == 0 // an empty blocklist does not load
}
