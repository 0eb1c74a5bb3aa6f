// Package agentgateway judges the mcpAuthorization rules in agentgateway's configuration, which are CEL.
package agentgateway

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Policy is the MCP backends of a gateway, each with the rules that guard it.
type Policy struct {
	engine.NoHistory
	name     string
	backends []*backend
	// filters are the gateway's other policies that can refuse a call, none of which is modelled.
	filters []filter
}

// A backend is one or more targets, which are MCP servers, behind one set of rules.
type backend struct {
	// targets is empty if the files do not name them.
	targets []string
	// prefixes says that the gateway puts the target before each tool's name.
	prefixes bool
	rules    []*rule
}

type filter struct{ name, settings string }

var sign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[\s-]*"?mcpAuthorization"?\s*:|"mcpAuthorization"\s*:|^binds:|` +
		`^mcp:\s*\n(?:[\s#].*\n|\n)*?\s+targets:|^kind:\s*["']?AgentgatewayPolicy\b`)
})

// Recognises reports whether any of the files is agentgateway's configuration or one of its Kubernetes resources.
func Recognises(sources []engine.Source) bool {
	return slices.ContainsFunc(sources, func(s engine.Source) bool { return sign().MatchString(s.Text) })
}

// Name is that of the first file.
func (p *Policy) Name() string { return p.name }

// Digest follows the rules and what they guard, not their order or layout.
func (p *Policy) Digest() string {
	var texts []string
	for _, b := range p.backends {
		var rules []string
		for _, r := range b.rules {
			rules = append(rules, r.Text)
		}
		texts = append(texts, fmt.Sprintf("%q %t %q", b.targets, b.prefixes, distinct(rules)))
	}
	for _, f := range p.filters {
		texts = append(texts, f.name+f.settings)
	}
	return engine.Digest("agentgateway", distinct(texts)...)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Needs is nothing, since the gateway authorizes a call without its arguments.
func (*Policy) Needs() engine.Needs { return engine.Needs{} }

// Terms name the language.
func (*Policy) Terms() engine.Terms { return engine.Terms{Language: "agentgateway"} }

// Start gives a decider that remembers nothing.
func (p *Policy) Start(w *engine.Workspace) engine.Decider { return engine.Stateless(w, p.decide) }

// Rules describes the rules that are written in the files.
func (p *Policy) Rules() (all []engine.Rule) {
	for _, r := range p.written() {
		all = append(all, r.Rule)
	}
	return all
}

func (p *Policy) written() (all []*rule) {
	seen := map[*rule]bool{}
	for _, b := range p.backends {
		for _, r := range b.rules {
			if !seen[r] {
				seen[r], all = true, append(all, r)
			}
		}
	}
	return all
}

// Since lists the rules that differ from an earlier configuration's.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	if earlier, ok := before.(*Policy); ok {
		return engine.CompareRules(earlier.Rules(), p.Rules())
	}
	return nil
}

// Warnings name the policies that are not modelled.
func (p *Policy) Warnings() []string {
	var names []string
	for _, f := range p.filters {
		names = append(names, f.name)
	}
	if names == nil {
		return nil
	}
	return []string{"only mcpAuthorization is judged, so every call is taken to pass " +
		strings.Join(distinct(names), ", ")}
}

// Lint finds the rules that read what the gateway does not have when it authorizes a call.
func (p *Policy) Lint() (problems []engine.Problem) {
	for _, r := range p.written() {
		for _, fault := range r.faults {
			problems = append(problems, r.Problem(fault))
		}
	}
	return problems
}
