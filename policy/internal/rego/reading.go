package rego

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/toolcall"
)

// A reading is one answer to the question which of a policy's rules decide.
type reading struct {
	// deciding are the documents of which each can stop a call. Those named deny come first.
	deciding []*document
	// rival is an allow rule that deny consults. It may be only an exemption, or be what the gateway asks for.
	rival *document
	// refusal says why there is no deciding document.
	refusal string
	// isNamed says that the user, the log or an annotation has named the rule.
	isNamed bool
	// rules are all that the deciding documents depend on, their own included, by file and line.
	rules []*rule
	reads reads
}

var (
	// denyName is what conftest counts as a failure.
	denyName = regexp.MustCompile(`^(deny|violation)(_[a-zA-Z0-9]+)*$`)
	// decisionNames decide in a policy that has neither allow nor deny.
	decisionNames = []string{"decision", "result", "verdict"}
	// remarkName is that of a rule which says something beside the decision.
	remarkName = regexp.MustCompile(
		`^(warn|audit|test_|exception$|body$|dynamic_metadata$)|(^|_)(reason|message|msg|header|status)s?(_|$)`)
)

// parseQuery reads data.gate.allow, gate.allow or gate/allow.
func parseQuery(query string) (ast.Ref, error) {
	if strings.Contains(query, "/") && !strings.Contains(query, "[") {
		ref := ast.DefaultRootRef
		for key := range strings.SplitSeq(strings.Trim(query, "/"), "/") {
			ref = ref.Append(ast.StringTerm(key))
		}
		return ref, nil
	}
	ref, err := ast.ParseRef("data." + strings.TrimPrefix(query, "data."))
	if err != nil || slices.Contains(keysOf(ref[1:]), anyKey) {
		return nil, fmt.Errorf("--query %q is not the name of a rule; write it as in data.gate.allow", query)
	}
	return ref, nil
}

// readingFor is the reading for a call that OPA's log has under a path, which may be empty.
func (p *Policy) readingFor(logged string) *reading {
	if logged == "" || p.query != "" {
		return p.usual
	}
	const mostKept = 1000 // a log can name any number
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.logged[logged]; r != nil {
		return r
	}
	ref, _ := parseQuery("/" + strings.ReplaceAll(logged, "[", ""))
	r := p.readingAt(ref)
	if (r.refusal != "" || r.deciding[0].isPart) && len(p.logged) >= mostKept {
		return unnamed
	}
	p.logged[strings.Clone(logged)] = r
	return r
}

var unnamed = &reading{refusal: "the log's path names no rule of the policy; name the one that decides with --query"}

// readingAt asks one rule, a part of its value, or a package.
func (p *Policy) readingAt(ref ast.Ref) *reading {
	var inPackage []*document
	for _, d := range p.documents {
		switch {
		case ref.Equal(d.path):
			return p.complete(&reading{deciding: []*document{d}, isNamed: true})
		case ref.HasPrefix(d.path):
			part := &document{path: ref, rules: d.rules, reads: d.reads, query: queryOf(ref), isPart: true}
			part.named = toolcall.MeaningOfName(part.name())
			return p.complete(&reading{deciding: []*document{part}, isNamed: true})
		case ref.Equal(d.pkg()):
			inPackage = append(inPackage, d)
		}
	}
	if inPackage == nil {
		return &reading{refusal: unnamed.refusal}
	}
	r := p.byNames(inPackage)
	r.isNamed = true
	return r
}

// usualReading is that of --query, else of an entrypoint, else of the rules' names.
func (p *Policy) usualReading(modules map[string]*ast.Module) (*reading, error) {
	if p.query != "" {
		ref, err := parseQuery(p.query)
		if err != nil {
			return nil, err
		}
		r := p.readingAt(ref)
		if r.refusal == unnamed.refusal {
			return nil, fmt.Errorf("--query names %s, which is no rule here; the policy has %s",
				ref, namesOf(p.roots()))
		}
		if r.refusal != "" {
			return nil, fmt.Errorf("%s", r.refusal)
		}
		return r, nil
	}
	switch marked := entrypoints(modules); len(marked) {
	case 0:
		return p.byNames(p.documents), nil
	case 1:
		return p.readingAt(ast.MustParseRef(marked[0])), nil
	default:
		return undecided(strings.Join(marked, " or ")), nil
	}
}

func entrypoints(modules map[string]*ast.Module) (marked []string) {
	for _, module := range modules {
		for _, a := range module.Annotations {
			if a.Entrypoint {
				marked = append(marked, a.GetTargetPath().String())
			}
		}
	}
	slices.Sort(marked)
	return slices.Compact(marked)
}

func undecided(names string) *reading {
	return &reading{refusal: "the rule that decides may be " + names + "; name it with --query"}
}

func namesOf(documents []*document) string {
	const most = 8
	var names []string
	for _, d := range documents[:min(most, len(documents))] {
		names = append(names, d.path.String())
	}
	return strings.Join(names, " or ")
}

// byNames has allow and conftest's deny decide, unless another of them consults them. Those of package main come first.
func (p *Policy) byNames(documents []*document) *reading {
	named := only(documents, func(d *document) bool {
		return d.name() == "allow" || denyName.MatchString(d.name()) && !p.onlyExplains(d)
	})
	if len(named) == 0 {
		named = only(documents, func(d *document) bool { return slices.Contains(decisionNames, d.name()) })
	}
	r := new(reading)
	r.deciding = only(named, func(d *document) bool {
		return !slices.ContainsFunc(named, func(other *document) bool {
			// A rule such as deny_reasons, which looks at allow, does not take its place.
			elaborates := d.allows() && other.pkg().Equal(d.pkg()) && strings.Contains(other.name(), "_")
			return other.consults(d) && !elaborates
		})
	})
	if inMain := only(r.deciding, (*document).inMain); len(inMain) > 0 {
		r.deciding = inMain
	}
	allowing := only(r.deciding, (*document).allows)
	switch {
	case len(r.deciding) == 0:
		return &reading{refusal: "no rule is named allow, deny or decision; name the one that decides with --query"}
	case len(allowing) > 1:
		return undecided(namesOf(allowing))
	case len(allowing) == 0:
		if allow := p.documentAt(r.deciding[0].pkg(), "allow"); allow != nil && r.deciding[0].consults(allow) {
			r.rival = allow
		}
	}
	r.deciding = append(only(r.deciding, func(d *document) bool { return !d.allows() }), allowing...)
	return p.complete(r)
}

// onlyExplains reports whether a document is a text beside allow or deny, such as deny_reason.
func (p *Policy) onlyExplains(d *document) bool {
	return remarkName.MatchString(d.name()) && !d.isFlag() && !d.isCollection() &&
		(p.documentAt(d.pkg(), "allow") != nil || p.documentAt(d.pkg(), "deny") != nil)
}

func (p *Policy) complete(r *reading) *reading {
	var roots []*rule
	for _, d := range r.deciding {
		roots = append(roots, d.rules...)
	}
	r.rules, r.reads = closure(roots), p.readsOf(roots)
	return r
}

// roots are the documents that no rule consults.
func (p *Policy) roots() []*document {
	return only(p.documents, func(d *document) bool {
		return !slices.ContainsFunc(p.documents, func(other *document) bool { return other.consults(d) })
	})
}

// askable are the documents beside the usual reading that a log may name, since they look like a decision.
func (p *Policy) askable() []*document {
	return only(p.documents, func(d *document) bool {
		answers := slices.ContainsFunc(d.rules, func(r *rule) bool {
			value := cmp.Or(r.source.Head.Value, ast.NullTerm())
			_, isList := value.Value.(interface{ Foreach(func(*ast.Term)) })
			return !isList && d.actionOf(value) != toolcall.Unknown
		})
		return !slices.Contains(p.usual.rules, d.rules[0]) && !remarkName.MatchString(d.name()) &&
			(answers || len(d.reads.paths) > 0)
	})
}

func only[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
