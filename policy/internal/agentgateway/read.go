package agentgateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

var filterNames = []string{
	"jwtAuth", "mcpAuthentication", "apiKey", "basicAuth", "authorization", "extAuthz", "mcpGuardrails",
	"localRateLimit", "remoteRateLimit",
}

type reader struct {
	policy *Policy
	file   string
	count  int
	// sets has every set of rules, and used the rules that guard a backend.
	sets []ruleSet
	used map[*rule]bool
	// attachedTo is what the Kubernetes policies so far are for.
	attachedTo string
}

type ruleSet struct {
	at    yamlfile.Node
	rules []*rule
	// byName says that the set stands apart, and names what it guards.
	byName bool
}

// Parse reads configuration files, or AgentgatewayPolicy resources, as one policy.
func Parse(sources []engine.Source, _ engine.Settings) (engine.Engine, error) {
	r := &reader{policy: &Policy{name: engine.NameOf(sources)}, used: map[*rule]bool{}}
	var files []*yamlfile.File
	for _, source := range sources {
		documents, err := yamlfile.ParseAll(source.File, source.Text)
		if err != nil {
			return nil, err
		}
		r.file, files = source.File, append(files, documents...)
		for _, document := range documents {
			switch document.Root.Peek("kind").Text("") {
			case "":
				r.walk(document.Root, nil)
			case "AgentgatewayPolicy":
				r.readResource(document.Root.Peek("spec"))
			case "AgentgatewayBackend":
				rules := document.Root.Peek("spec").Peek("policies").Peek("mcp").Peek("authorization")
				if !rules.Absent() {
					rules.Fail("rules in an AgentgatewayBackend are not read; move them to an AgentgatewayPolicy")
				}
			}
		}
	}
	r.attachTheRest()
	for _, file := range files {
		if err := file.Err(); err != nil {
			return nil, err
		}
	}
	if len(r.policy.backends) == 0 {
		return nil, fmt.Errorf("%s has no MCP backend and no mcpAuthorization, so it decides no tool call", r.file)
	}
	return r.policy, nil
}

// walk finds the MCP backends at any depth. Each is guarded by the policies beside it and above it.
func (r *reader) walk(n yamlfile.Node, inherited []*rule) {
	if n.IsList() {
		for _, item := range n.List() {
			r.walk(item, inherited)
		}
	}
	if !n.IsMap() {
		return
	}
	switch policies := n.Peek("policies"); {
	case policies.IsMap():
		inherited = slices.Concat(inherited, r.readPolicies(policies, false))
	case policies.IsList():
		for _, item := range policies.List() {
			r.readPolicies(item.Peek("policy"), true)
		}
	}
	if !n.Peek("mcpAuthorization").Absent() { // a part of a configuration, by itself
		r.readPolicies(n, true)
	}
	if targets := n.Peek("targets"); n.Name() == "mcp" && targets.IsList() {
		r.addBackend(targets.List(), n.Peek("prefixMode").Text(""), inherited)
		return
	}
	for _, entry := range n.Entries() {
		if entry.Name() != "policies" {
			r.walk(entry, inherited)
		}
	}
}

func (r *reader) addBackend(targets []yamlfile.Node, prefixMode string, rules []*rule) {
	b := &backend{rules: rules, prefixes: prefixMode == "always" || prefixMode != "never" && len(targets) > 1}
	for _, target := range targets {
		b.targets = append(b.targets, target.Peek("name").Text(""))
		if own := target.Peek("policies").Peek("mcpAuthorization"); !own.Absent() {
			own.Fail("mcpAuthorization on a target is not modelled; put it on the route, and test mcp.tool.target")
		}
	}
	b.targets = distinct(b.targets)
	for _, guard := range rules {
		r.used[guard] = true
	}
	r.policy.backends = append(r.policy.backends, b)
}

func (r *reader) readPolicies(policies yamlfile.Node, byName bool) (rules []*rule) {
	for _, name := range filterNames {
		r.noteFilter(name, policies.Peek(name))
	}
	authorization := policies.Peek("mcpAuthorization")
	if authorization.IsNull() {
		return nil
	}
	for _, item := range authorization.Map("rules").Need("rules").List() {
		if !item.IsMap() {
			rules = append(rules, r.newRule(allow, item))
			continue
		}
		entries := item.Map(string(allow), string(deny), string(require)).Entries()
		if len(entries) != 1 {
			item.Fail("a rule has one of allow, deny and require")
			continue
		}
		rules = append(rules, r.newRule(kind(entries[0].Name()), entries[0]))
	}
	r.sets = append(r.sets, ruleSet{authorization, rules, byName})
	return rules
}

func (r *reader) noteFilter(name string, settings yamlfile.Node) {
	if !settings.IsNull() { // they may hold keys
		r.policy.filters = append(r.policy.filters, filter{name, engine.Digest(name, settings.JSON())})
	}
}

func (r *reader) readResource(spec yamlfile.Node) {
	mcp, traffic := spec.Peek("backend").Peek("mcp"), spec.Peek("traffic")
	r.noteFilter("mcpAuthentication", mcp.Peek("authentication"))
	r.noteFilter("jwtAuth", traffic.Peek("jwtAuthentication"))
	r.noteFilter("authorization", traffic.Peek("authorization"))
	r.noteFilter("extAuthz", traffic.Peek("extAuth"))
	authorization := mcp.Peek("authorization")
	if authorization.Absent() {
		return
	}
	attachedTo := spec.Peek("targetRefs").JSON() + spec.Peek("targetSelectors").JSON()
	if r.attachedTo != "" && r.attachedTo != attachedTo {
		spec.Fail("this policy has other targetRefs than the one before; judge each from a file of its own")
	}
	r.attachedTo = attachedTo
	fields := authorization.Map("action", "policy")
	action := fields.Get("action").OneOf("action", "Allow", "Allow", "Deny", "Require")
	set := ruleSet{at: authorization, byName: true}
	for _, item := range fields.Need("policy").Map("matchExpressions").Need("matchExpressions").List() {
		set.rules = append(set.rules, r.newRule(kind(strings.ToLower(action)), item))
	}
	r.sets = append(r.sets, set)
}

// attachTheRest gives the rules that stand apart from any backend to the only one, and otherwise refuses to guess.
func (r *reader) attachTheRest() {
	p := r.policy
	unlisted := len(p.backends) == 0 && len(r.sets) > 0
	if unlisted {
		p.backends = []*backend{{}}
	}
	for _, set := range r.sets {
		switch {
		case len(set.rules) == 0 || r.used[set.rules[0]]:
		case len(p.backends) == 1 && set.byName, unlisted && len(r.sets) == 1:
			p.backends[0].rules = slices.Concat(p.backends[0].rules, set.rules)
		default:
			set.at.Fail("it is not clear which MCP backend these rules guard; put them on the route that has it")
		}
	}
}
