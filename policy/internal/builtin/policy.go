// Package builtin is woulddeny's own policy language: a list of rules in YAML or JSON, which decide calls as AG2's
// TealTiger middleware does. docs/policies.md gives the meaning of every rule.
//
// A rule type is one file, rule_<type>.go, and one line in the table ruleTypes.
package builtin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/mask/detect"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

// defaultPrice is AG2's cost per call.
const defaultPrice = 0.002

// Policy is a loaded policy file. It is read-only and safe to share.
type Policy struct {
	name, digest string
	source       engine.Source
	// liveDigest is what the enforcer that it was exported from calls it.
	liveDigest string
	// global says that all sessions share one budget and one set of rate limits.
	global      bool
	scopeStated bool
	costPerCall float64
	// rules starts with frozen_agents and budget_limit, if the policy has them.
	rules []*rule
	// needs is what the rules need together.
	needs     engine.Needs
	terms     engine.Terms
	detectors detect.Tables
	// ownDetectors lists the tables (pii, secrets, injection) that the file replaces.
	ownDetectors []string
	// usesBuiltin says that a rule reads a built-in table.
	usesBuiltin bool
}

var topKeys = []key{
	{name: "name", schema: ofType("string")},
	{name: "rules", schema: listOf(anyRule())},
	{name: "scope", schema: oneOf("session", "global")},
	{name: "cost_per_call", schema: amount()},
	{name: "budget_limit", schema: ofType("number", "null")},
	{name: "frozen_agents", schema: texts()},
	{name: "detectors", schema: object(detectorKeys)},
	{name: "live_digest", schema: ofType("string")},
	{name: "$comment", schema: texts()},
}

// Parse reads a policy, which is one file.
func Parse(sources []engine.Source) (engine.Engine, error) {
	if len(sources) != 1 {
		return nil, fmt.Errorf("a policy of rules is one file, not %d; put the rules into one list", len(sources))
	}
	p, err := parse(sources[0])
	if err != nil {
		return nil, err
	}
	return p, nil
}

func parse(source engine.Source) (*Policy, error) {
	file, err := yamlfile.Parse(source.File, source.Text)
	if err != nil {
		return nil, err
	}
	top := file.Root.Map(names(topKeys)...)
	p := &Policy{
		name:        top.Get("name").Text(strings.TrimSuffix(filepath.Base(source.File), filepath.Ext(source.File))),
		source:      source,
		liveDigest:  top.Get("live_digest").Text(""),
		global:      top.Get("scope").OneOf("scope", "session", "session", "global") == "global",
		scopeStated: !top.Get("scope").Absent(),
		costPerCall: top.Get("cost_per_call").Number(defaultPrice),
	}
	p.needs.Order = p.global
	p.parseDetectors(top.Get("detectors"))
	if n := top.Get("frozen_agents"); len(n.Texts()) > 0 {
		p.add(frozenAgentsType, n.Line, &frozenAgents{Names: sorted(n.Texts())})
	}
	if n := top.Get("budget_limit"); !n.IsNull() {
		p.add(budgetLimitType, n.Line, &costLimit{Max: n.Number(0), key: budgetLimitType.name, global: p.global})
	}
	if top.Get("rules").Absent() && top.Get("budget_limit").Absent() && top.Get("frozen_agents").Absent() {
		top.Fail(`the policy has no rules; write "rules: []" to allow everything`)
	}
	for _, item := range top.Get("rules").List() {
		p.parseRule(item)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	meaning, err := json.Marshal([]any{p.global, p.costPerCall, p.rules})
	if err != nil {
		return nil, err
	}
	p.terms = p.readTerms()
	p.digest = fmt.Sprintf("%.16x", sha256.Sum256(meaning))
	return p, nil
}

func (p *Policy) parseRule(item yamlfile.Node) {
	var known []string
	for _, t := range ruleTypes {
		known = append(known, t.name)
	}
	name := item.Peek("type").OneOf("rule type", "", known...)
	if name == "" {
		item.Fail(`a rule needs a "type", one of: %s`, strings.Join(known, ", "))
		return
	}
	t := ruleTypes[slices.Index(known, name)]
	fields := item.Map(names(t.allKeys())...)
	r := p.add(t, item.Line, t.parse(p, fields))
	r.Asks = !t.afterCall && fields.Get("action").OneOf("action", "deny", "deny", "ask") == "ask"
	if agents := item.Peek("agents"); !agents.Absent() {
		r.Agents = glob.NewSet(sorted(agents.Texts()))
		if len(r.Agents) == 0 {
			agents.Fail("an empty list of agents matches nothing; leave it out for all agents")
		}
	}
}

func (p *Policy) add(t *ruleType, line int, o options) *rule {
	r := &rule{Type: t.name, Options: o, id: t.name, file: p.source.File, line: line, kind: t}
	if tool := r.tool(); tool != nil {
		r.id += "(" + tool.String() + ")"
	} else if titled, ok := o.(titled); ok {
		r.id += "(" + titled.title() + ")"
	}
	twins := 0
	for _, earlier := range p.rules {
		if earlier.id == r.id || strings.HasPrefix(earlier.id, r.id+"#") {
			twins++
		}
	}
	if twins > 0 {
		r.id += fmt.Sprintf("#%d", twins+1)
	}
	p.rules = append(p.rules, r)
	p.needs = p.needs.Union(o.needs())
	return r
}

// Name is the policy's own name, or else its file's.
func (p *Policy) Name() string { return p.name }

// Digest follows the meaning of the policy, not its name or layout.
func (p *Policy) Digest() string { return p.digest }

// Needs is what the rules need together.
func (p *Policy) Needs() engine.Needs { return p.needs }

// Terms always have a price, since there is a default.
func (p *Policy) Terms() engine.Terms { return p.terms }

func (p *Policy) readTerms() engine.Terms {
	terms := engine.Terms{CostPerCall: new(p.costPerCall)}
	terms.Asks = slices.ContainsFunc(p.rules, func(r *rule) bool { return r.Asks })
	terms.Waits = slices.ContainsFunc(optionsOf[*rateLimit](p), func(l *rateLimit) bool { return l.Waits })
	terms.BudgetPerCall = len(optionsOf[*costLimit](p)) > 0
	if calls, limited := p.callsWithinBudget(); limited && p.global {
		terms.GlobalBudget, terms.CallsWithinBudget = true, calls
	}
	return terms
}

// DetectorTables are the built-in ones, but for those that the file replaces.
func (p *Policy) DetectorTables() detect.Tables { return p.detectors }

// find is the position of the rule with that ID, or -1.
func (p *Policy) find(id string) int {
	return slices.IndexFunc(p.rules, func(r *rule) bool { return r.id == id })
}

// optionsOf returns the options of all rules of one type.
func optionsOf[T any](p *Policy) []T {
	var all []T
	for _, r := range p.rules {
		if o, ok := r.Options.(T); ok {
			all = append(all, o)
		}
	}
	return all
}

// sorted puts a list whose order has no meaning into one order, for the digest.
func sorted(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
