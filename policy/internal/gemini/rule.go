package gemini

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

// adminRank lifts an administrator's rules above all of a user's.
const adminRank = highestPriority + 1

// A rule is one tool and one condition of a [[rule]].
type rule struct {
	engine.Rule
	// rank is the priority, plus adminRank in an administrator's file.
	rank int
	// tool is qualified by server, if there is one.
	tool, server, subagent string
	condition              *condition
	annotations            map[string]any
	allowsRedirection      bool
	// sessions words the rule's modes and interactive keys. It is dormant if they leave out the session modelled.
	sessions string
	dormant  bool
	// ruling is set for a built-in rule.
	ruling *ruling
}

var argumentName = regexp.MustCompile(`"(\w+)\\?":`)

// describe fills in what other packages see of the rule.
func (r *rule) describe() {
	r.ID, r.Text, r.Tools = r.tool, r.tool, []string{r.tool}
	r.AppliesTo = func(tool string) bool { return r.covers(targetOf(&toolcall.Call{Tool: tool})) }
	if c := r.condition; c != nil {
		r.ID += "(" + c.written + ")"
		r.Text += fmt.Sprintf(" with %s %q", c.key, c.written)
		r.Arguments, r.Constants = []string{"command"}, []string{c.written}
		if c.key == "argsPattern" {
			r.Arguments = nil
			for _, found := range argumentName.FindAllStringSubmatch(c.written, -1) {
				r.Arguments = append(r.Arguments, found[1])
			}
		}
	}
	if r.server != "" {
		r.Text += fmt.Sprintf(" of server %q", r.server)
	}
	if r.subagent != "" {
		r.Text += fmt.Sprintf(" for subagent %q", r.subagent)
	}
	if r.annotations != nil {
		r.Text += fmt.Sprintf(" annotated %v", r.annotations)
	}
	if r.allowsRedirection {
		r.Text += " and redirection"
	}
	r.Text += fmt.Sprintf("%s at priority %d", r.sessions, r.rank%adminRank)
	if r.rank >= adminRank {
		r.Text += " of the admin tier"
	}
}

// interchangeable reports whether it makes no difference which of two rules is tried first.
func (r *rule) interchangeable(other *rule) bool {
	return r.rank == other.rank && r.Action == other.Action && r.allowsRedirection == other.allowsRedirection &&
		(r.condition == nil) == (other.condition == nil) && (r.ruling == nil) == (other.ruling == nil)
}

// covers reports whether the rule is about the tool.
func (r *rule) covers(t target) bool {
	if r.server != "" && (t.server == "" || r.server != "*" && r.server != t.server) {
		return false
	}
	if server, ok := wildcardServer(r.tool); ok {
		return t.server == server && strings.HasPrefix(t.names[0], strings.TrimSuffix(r.tool, "*"))
	}
	switch {
	case r.tool == "*" || slices.Contains(t.names, r.tool):
		return true
	case t.server == "":
		return false
	}
	// With mcpName, a toolName that was already qualified has been qualified twice, and still matches.
	return r.tool == mcpPrefix+"*" || r.server != "" && r.tool == qualified(t.server, t.names[0])
}

// mightCover reports whether the rule is about the tool if the server's name reaches past the first underscore.
func (r *rule) mightCover(t target) bool {
	if !t.guessed {
		return false
	}
	t.server = r.server
	if server, ok := wildcardServer(r.tool); ok {
		t.server = server
	}
	return strings.Contains(t.server, "_") && strings.HasPrefix(t.names[0], qualified(t.server, "")) && r.covers(t)
}

// answer is the rule's decision.
func (r *rule) answer() ruling {
	if r.ruling != nil {
		return *r.ruling
	}
	return ruling{action: r.Action, by: &r.Rule, code: "RULE_" + string(r.Action)}
}
