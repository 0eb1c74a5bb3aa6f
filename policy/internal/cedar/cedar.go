// Package cedar judges Cedar policies as two MCP gateways apply them: Amazon Bedrock AgentCore and ToolHive.
// For any other schema, a mapping says how a call becomes a request.
//
// cedar-go parses the rules and applies the operators. A call record lacks some of what a gateway knows, such as the
// token's claims, so this package evaluates with a third value beside true and false: see doubt.
package cedar

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cedar-policy/cedar-go/types"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// Policy is a set of Cedar rules, with the entities that they may refer to.
type Policy struct {
	engine.NoHistory
	name, digest string
	rules        []*rule
	inScope      engine.Memo[[]*rule]
	entities     types.EntityMap
	// named is what the rules mention, all together.
	named   mentions
	gateway gateway
	mapping *mapping

	// isToolHives says that the rules come from ToolHive's configuration, as do the fields below.
	isToolHives bool
	tokens      tokenOptions
	// deployed are the entities that ToolHive itself is given, and unread the rules that it passes over.
	deployed types.EntityMap
	unread   []*rule
	// servers have rules of their own, if there are several. openServers have none.
	servers, openServers []string
}

// A gateway is one product's way to put a tool call to Cedar.
type gateway interface {
	// refuse gives the fix for an action that the gateway never asks about, and otherwise nothing.
	refuse(action types.EntityUID) string
	// fill sets the request's principal, action and resource.
	fill(r *request)
	context(r *request) types.Record
	// tools and arguments are those that a rule mentions.
	tools(m mentions) []string
	arguments(m mentions) []string
	// claimsRead is a rule's engine.Rule.Claims.
	claimsRead(m mentions) [][]string
	// faults are the ways in which a rule, or a part of it, can never hold.
	faults(r *rule) []string
	// traps are the lesser ways in which a rule does not do on the gateway what it seems to say.
	traps(r *rule) []string
	warnings() []string
}

// Recognises reports whether any of the files holds Cedar rules.
func Recognises(sources []engine.Source) bool {
	return slices.ContainsFunc(sources, holdsRules)
}

func holdsRules(s engine.Source) bool { return hasExtension(s, ".cedar") || isToolHiveConfig(s) }

// Parse reads rules and entities, in any order, as one policy.
func Parse(sources []engine.Source, _ engine.Settings) (engine.Engine, error) {
	fromFirstRules := sources[max(0, slices.IndexFunc(sources, holdsRules)):]
	p := &Policy{name: engine.NameOf(fromFirstRules), named: newMentions(), entities: types.EntityMap{}}
	others := slices.DeleteFunc(slices.Clone(sources), isToolHiveConfig)
	if len(others) < len(sources) {
		configs := slices.DeleteFunc(slices.Clone(sources), func(s engine.Source) bool { return !isToolHiveConfig(s) })
		if err := p.readToolHive(configs); err != nil {
			return nil, err
		}
	}
	for _, source := range others {
		if err := p.read(source); err != nil {
			return nil, err
		}
	}
	if len(p.rules) == 0 {
		return nil, fmt.Errorf("%s has no rules, so Cedar would deny every call; "+
			"if that is meant, write forbid(principal, action, resource);", fromFirstRules[0].File)
	}
	if err := p.chooseGateway(); err != nil {
		return nil, err
	}
	if err := p.describeRules(); err != nil {
		return nil, err
	}
	p.digest = engine.Digest("cedar", p.meaning()...)
	return p, nil
}

// chooseGateway goes by the names that the rules use. Rules that use neither's names mean the same on both.
func (p *Policy) chooseGateway() error {
	var forAgentCore, forToolHive *rule
	for _, r := range p.rules {
		p.named.add(r.named)
		switch {
		case isForAgentCore(r.named):
			forAgentCore = cmp.Or(forAgentCore, r)
		case isForToolHive(r.named):
			forToolHive = cmp.Or(forToolHive, r)
		}
	}
	switch {
	case p.mapping != nil:
		p.gateway = p.mapping
	case p.isToolHives:
		p.gateway = newToolHive(p)
	case forAgentCore != nil && forToolHive != nil:
		return fmt.Errorf("%s:%d: this rule is written for ToolHive, and the one at %s:%d for AgentCore; "+
			"keep each gateway's rules in a policy of their own",
			forToolHive.File, forToolHive.Line, forAgentCore.File, forAgentCore.Line)
	case forAgentCore != nil:
		p.gateway = newAgentCore(p)
	default:
		p.gateway = newToolHive(p)
	}
	return nil
}

// describeRules fills in what depends on the gateway. It refuses a rule for some other application, which would
// match no call and so look harmless.
func (p *Policy) describeRules() error {
	_, onlyDecimals := p.gateway.(*toolHive)
	for _, r := range p.rules {
		for _, action := range r.named.actions() {
			fix := p.gateway.refuse(action)
			if fix == "" {
				continue
			}
			if p.mapping == nil {
				fix += ".\n" + p.starterMapping(action.Type)
			}
			return fmt.Errorf("%s:%d: no tool call has the action %s; %s", r.File, r.Line, action, fix)
		}
		r.condition = compiler{exactNumbers: onlyDecimals}.compile(r.whole)
		r.scope = compiler{}.compile(toolScope(r.tree))
		r.Claims = p.gateway.claimsRead(r.named)
		r.Tools, r.Arguments = p.gateway.tools(r.named), p.gateway.arguments(r.named)
		r.AppliesTo = func(tool string) bool { return p.mayMatch(r, tool) }
	}
	return nil
}

func (p *Policy) meaning() []string {
	var texts []string
	for _, r := range p.rules {
		texts = append(texts, r.Text)
	}
	for _, entity := range p.entities {
		texts = append(texts, entityText(entity))
	}
	return distinct(append(texts, p.setup()...))
}

// setup is all that bears on decisions beside the rules and entities. It is empty by default.
func (p *Policy) setup() (texts []string) {
	if p.mapping != nil {
		texts = append(texts, p.mapping.text)
	}
	if options := fmt.Sprintf("%q", p.tokens); options != fmt.Sprintf("%q", tokenOptions{}) {
		texts = append(texts, options)
	}
	for _, name := range p.openServers {
		texts = append(texts, "no authorization on "+name)
	}
	return texts
}

func distinct(texts []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

// Name is that of the first file with rules.
func (p *Policy) Name() string { return p.name }

// Digest follows the rules and entities, not their order, layout or annotations.
func (p *Policy) Digest() string { return p.digest }

// Needs has the arguments and the time only if a rule reads them.
func (p *Policy) Needs() engine.Needs {
	if p.mapping != nil {
		return engine.Needs{Arguments: p.mapping.variables["args"], Time: p.mapping.variables["time"]}
	}
	return engine.Needs{
		Arguments: p.named.mentionsPath("context.input") || p.named.usesContextWhole || p.named.hasPrefix(argPrefix),
		Time:      p.named.mentionsPath("context.system"),
	}
}

// Terms name the language.
func (*Policy) Terms() engine.Terms { return engine.Terms{Language: "Cedar"} }

// Start gives a decider that remembers nothing.
func (p *Policy) Start(w *engine.Workspace) engine.Decider { return engine.Stateless(w, p.decide) }

// Rules describes the rules.
func (p *Policy) Rules() []engine.Rule {
	var all []engine.Rule
	for _, r := range p.rules {
		all = append(all, r.Rule)
	}
	return all
}

// Since lists the rules and entities that differ from an earlier Cedar policy's.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	earlier, ok := before.(*Policy)
	if !ok {
		return nil
	}
	return append(engine.CompareRules(earlier.Rules(), p.Rules()), compareEntities(earlier.entities, p.entities)...)
}
