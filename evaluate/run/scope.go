package run

import (
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/glob"
)

// Scope chooses agents by patterns. The empty one has every agent.
type Scope struct {
	Agents []string `json:"agents,omitempty"`
	Except []string `json:"except_agents,omitempty"`
}

// Everyone reports whether the scope leaves no agent out.
func (s Scope) Everyone() bool { return len(s.Agents)+len(s.Except) == 0 }

// Equal reports whether two scopes have the same patterns.
func (s Scope) Equal(other Scope) bool {
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return same(s.Agents, other.Agents) && same(s.Except, other.Except)
}

// Matcher returns the test of an agent's name.
func (s Scope) Matcher() func(agent string) bool {
	agents, except := glob.NewSet(s.Agents), glob.NewSet(s.Except)
	return func(agent string) bool { return agents.Admits(agent) && !except.Match(agent) }
}

// Overlaps reports whether an agent may be in both scopes. In doubt it says so.
func (s Scope) Overlaps(other Scope) bool {
	except := glob.NewSet(slices.Concat(s.Except, other.Except))
	for _, mine := range s.patterns() {
		for _, theirs := range other.patterns() {
			if mine.Overlaps(theirs) && !mine.Within(except) && !theirs.Within(except) {
				return true
			}
		}
	}
	return false
}

func (s Scope) patterns() glob.Set {
	if len(s.Agents) == 0 {
		return glob.Set{glob.New("*")}
	}
	return glob.NewSet(s.Agents)
}

// Words names the agents.
func (s Scope) Words() string {
	text := "all agents"
	if len(s.Agents) > 0 {
		text = "agents " + strings.Join(s.Agents, ", ")
	}
	if len(s.Except) > 0 {
		text += " but " + strings.Join(s.Except, ", ")
	}
	return text
}
