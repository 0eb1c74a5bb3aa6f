package builtin

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"cel.dev/cel-go/common/operators"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/celvalue"
	"github.com/woulddeny/woulddeny/policy/internal/logic"
)

// Permissions are the rules, each of which can tell that another stops less. Rules that only delay a call or change
// its result are left out.
func (p *Policy) Permissions() (all []engine.Permission) {
	for i, described := range p.Rules() {
		r := p.rules[i]
		if limit, ok := r.Options.(*rateLimit); ok && limit.Waits || r.kind.afterCall {
			continue
		}
		all = append(all, engine.Permission{Rule: described, Own: r, Covers: func(other engine.Permission) bool {
			weaker, ok := other.Own.(*rule)
			return ok && p.stopsAllOf(r, weaker)
		}})
	}
	return all
}

func (p *Policy) stopsAllOf(r, other *rule) bool {
	if r.Agents != nil && (other.Agents == nil || !matchesAll(r.Agents, other.Agents)) {
		return false
	}
	if list, ok := other.Options.(*toolList); ok && list.Blocks && r.Agents == nil {
		// The names may have been shared out among several rules.
		return every(list.Patterns, func(pattern glob.Pattern) bool {
			return slices.ContainsFunc(p.rules, func(s *rule) bool {
				return s.Agents == nil && s.Asks == r.Asks && blocksOutright(s, pattern)
			})
		})
	}
	if tool := other.tool(); tool != nil && blocksOutright(r, *tool) {
		return true
	}
	if was, ok := other.Options.(*expression); ok {
		now := formulaOf(r)
		return now != nil && logic.Implies(was.formula, now)
	}
	return r.Type == other.Type && isAsStrict(r.Options, other.Options)
}

func blocksOutright(r *rule, tools glob.Pattern) bool {
	list, ok := r.Options.(*toolList)
	switch {
	case !ok:
		return false
	case list.Blocks:
		return matchesAll(list.Patterns, glob.Set{tools})
	}
	return every(list.Patterns, func(allowed glob.Pattern) bool { return shareNoName(allowed, tools) })
}

func shareNoName(a, b glob.Pattern) bool {
	switch {
	case isName(a):
		return !b.Match(a.String())
	case isName(b):
		return !a.Match(b.String())
	}
	start := func(p glob.Pattern) string { return p.String()[:strings.IndexAny(p.String(), wildcards)] }
	return !strings.HasPrefix(start(a), start(b)) && !strings.HasPrefix(start(b), start(a))
}

// formulaOf holds only for calls that the rule stops. It is nil if there is none to give.
func formulaOf(r *rule) logic.Formula {
	switch o := r.Options.(type) {
	case *expression:
		return o.formula
	case *toolList:
		names := logic.OneOf{Subject: "tool"}
		for _, pattern := range o.Patterns {
			if o.Blocks && isName(pattern) {
				names.Values = append(names.Values, pattern.String())
			}
		}
		return names
	case *argRange:
		if !isName(o.Tool) {
			return nil
		}
		var outside logic.Any
		if o.Max < math.MaxFloat64 {
			outside = append(outside, celvalue.Comparison("args."+o.Argument, operators.Greater, o.Max))
		}
		if o.Min > -math.MaxFloat64 {
			outside = append(outside, celvalue.Comparison("args."+o.Argument, operators.Less, o.Min))
		}
		return logic.All{logic.OneOf{Subject: "tool", Values: []string{o.Tool.String()}}, outside}
	}
	return nil
}

// isAsStrict compares the options of two rules of one type.
func isAsStrict(options, earlier options) bool {
	switch now := options.(type) {
	case *toolList:
		was, _ := earlier.(*toolList)
		return now.Blocks && matchesAll(now.Patterns, was.Patterns) ||
			!now.Blocks && matchesAll(was.Patterns, now.Patterns)
	case *argRange:
		was, _ := earlier.(*argRange)
		return matchesAll(glob.Set{now.Tool}, glob.Set{was.Tool}) && now.Argument == was.Argument &&
			now.Min >= was.Min && now.Max <= was.Max
	case *argValidation:
		was, _ := earlier.(*argValidation)
		return matchesAll(glob.Set{now.Tool}, glob.Set{was.Tool}) && every(was.Constraints, func(c constraint) bool {
			return slices.ContainsFunc(now.Constraints, c.isKeptBy)
		})
	case *costLimit:
		was, _ := earlier.(*costLimit)
		return now.Max <= was.Max
	case *rateLimit:
		was, _ := earlier.(*rateLimit)
		return now.MaxCalls <= was.MaxCalls && now.Window >= was.Window &&
			(now.Tool == nil || was.Tool != nil && matchesAll(glob.Set{*now.Tool}, glob.Set{*was.Tool}))
	case *frozenAgents:
		was, _ := earlier.(*frozenAgents)
		return isSubset(was.Names, now.Names)
	case *destinations:
		was, _ := earlier.(*destinations)
		return now.Kind == was.Kind && isSubset(now.Allowed, was.Allowed) &&
			slices.Equal(now.Arguments, was.Arguments) &&
			(len(now.Tools) == 0 || len(was.Tools) > 0 && matchesAll(now.Tools, was.Tools))
	case *origins:
		was, _ := earlier.(*origins)
		return now.isAsStrictAs(was)
	case *piiBlock:
		was, _ := earlier.(*piiBlock)
		return isSubset(was.Categories, now.Categories) && (was.Validate || !now.Validate) && now.sees(was.scanning)
	case *secretDetection:
		was, _ := earlier.(*secretDetection)
		return isSubset(was.Patterns, now.Patterns) && now.sees(was.scanning)
	case *injectionBlock:
		was, _ := earlier.(*injectionBlock)
		return isSubset(was.Patterns, now.Patterns) && now.sees(was.scanning)
	}
	return false
}

func (s *scanning) sees(other scanning) bool {
	return (s.Decode || !other.Decode) && isSubset(s.Except, other.Except)
}

func (c constraint) isKeptBy(now constraint) bool {
	values := func(list string) (all []string) {
		for item := range jsontree.Parse(list).Items() {
			all = append(all, item.Raw())
		}
		return all
	}
	return now.Argument == c.Argument && (c.Type == "" || now.Type == c.Type) && now.MinLength >= c.MinLength &&
		(c.MaxLength < 0 || now.MaxLength >= 0 && now.MaxLength <= c.MaxLength) &&
		(c.AllowedValues == "" ||
			now.AllowedValues != "" && isSubset(values(now.AllowedValues), values(c.AllowedValues))) &&
		isSubset(c.BlockedTerms, now.BlockedTerms) && isSubset(c.BlockedPatterns, now.BlockedPatterns)
}

func isName(pattern glob.Pattern) bool { return !strings.ContainsAny(pattern.String(), wildcards) }

// matchesAll reports whether the wider patterns are sure to match every name that the narrower ones do.
func matchesAll(wider, narrower glob.Set) bool {
	return every(narrower, func(n glob.Pattern) bool {
		return slices.ContainsFunc(wider, func(w glob.Pattern) bool {
			// A star in the narrower pattern can be matched only by a star, if the wider has no other wildcard.
			byText := isName(n) || !strings.ContainsAny(w.String()+n.String(), "?[")
			return w.String() == n.String() || w.String() == "*" || byText && w.Match(n.String())
		})
	})
}

// isSubset compares items by their JSON, as the digest does.
func isSubset[T any](items, others []T) bool {
	known := map[string]bool{}
	for _, other := range others {
		text, _ := json.Marshal(other) // it went into a digest already
		known[string(text)] = true
	}
	return every(items, func(item T) bool {
		text, _ := json.Marshal(item)
		return known[string(text)]
	})
}

func every[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
