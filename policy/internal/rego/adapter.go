package rego

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/woulddeny/woulddeny/internal/text/hint"
	"github.com/woulddeny/woulddeny/policy/engine"
)

//go:embed adapters/*.rego
var shipped embed.FS

var (
	adapterPackage = ast.MustParseRef("data.woulddeny.adapter")
	adapterRequest = ast.MustParseRef("data.woulddeny.adapter.request")
)

// An adapter makes a gateway's input of a call record. The policy is asked `with input as` the adapter's request.
// Each of its rules gives one part of the request, so a field that a record lacks leaves only that part unknown.
type adapter struct {
	// rules are those whose part the policy reads.
	rules []*rule
	reads reads
}

func shippedNames() (names []string) {
	files, _ := shipped.ReadDir("adapters") // it is embedded
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".rego"))
	}
	return names
}

func shippedSource(name string) (engine.Source, error) {
	file := "adapters/" + name + ".rego"
	text, err := shipped.ReadFile(file)
	if err != nil {
		return engine.Source{}, fmt.Errorf("--adapter %q is no .rego file, and no adapter has that name; %s",
			name, hint.Nearest(name, shippedNames()))
	}
	return engine.Source{File: file, Text: string(text)}, nil
}

// withAdapter adds a shipped adapter. One that is a file is among the sources already.
func withAdapter(sources []engine.Source, name string) ([]engine.Source, error) {
	if name == "" || extension(engine.Source{File: name}) == ".rego" {
		return sources, nil
	}
	source, err := shippedSource(name)
	return append(slices.Clone(sources), source), err
}

// partOf is the part of the request that one of an adapter's rules gives.
func partOf(source *ast.Rule) path { return keysOf(source.Head.Ref()[1:]).named() }

func (p *Policy) findAdapter() (*adapter, error) {
	all := p.rulesAt(adapterRequest)
	if len(all) == 0 {
		if others := p.rulesAt(adapterPackage); len(others) > 0 {
			return nil, errorAt(others[0].source.Location,
				"an adapter must define request, as in `request.params.name := input.tool`")
		}
		return nil, nil
	}
	a := &adapter{rules: only(all, func(r *rule) bool { return p.usual.reads.touches(partOf(r.source)) })}
	for _, r := range a.rules {
		r.reads = p.readsOf([]*rule{r})
	}
	// A rule that only asks whether an object is there needs one of its parts.
	for _, read := range p.usual.reads.paths {
		isWithin := func(r *rule) bool { return partOf(r.source).overlaps(read.path.named()) }
		if at := slices.IndexFunc(all, isWithin); at >= 0 && !slices.ContainsFunc(a.rules, isWithin) {
			all[at].reads = p.readsOf(all[at : at+1])
			a.rules = append(a.rules, all[at])
		}
	}
	a.reads = p.readsOf(a.rules)
	return a, nil
}

// ofRecord is what is read of a call record, by the adapter or else by the policy.
func (p *Policy) ofRecord(r *reading) reads {
	if p.adapter != nil {
		return p.adapter.reads
	}
	return r.reads
}

// adapt gives the input that the policy sees. A logged input has its gateway's shape already.
func (p *Policy) adapt(record *input) *input {
	if p.adapter == nil || record.isLogged {
		return record
	}
	in := *record
	in.object, in.holes = ast.NewObject(), nil
	for _, r := range p.adapter.rules {
		for _, h := range record.holes {
			if r.reads.touches(h.path) {
				in.holes = append(in.holes, hole{path: partOf(r.source), why: h.why})
			}
		}
	}
	result := p.evaluate(queryOf(adapterRequest), record, nil)
	if why := cmp.Or(result.stopped, result.failed); why != "" {
		in.holes = []hole{{path: path{}, why: why}}
	} else if object, ok := cmp.Or(result.value, ast.NullTerm()).Value.(ast.Object); ok {
		in.object = object
	} else {
		in.holes = append(in.holes, hole{path: path{}, why: "the adapter's request is no object"})
	}
	return &in
}

// adviceFor names the shipped adapter that gives the most of what is read, or writes one to start from.
func adviceFor(read, lacking []path) string {
	best, most := "", 0
	for _, name := range shippedNames() {
		source, _ := shippedSource(name)
		module, _ := parseModule(source, ast.RegoV1) // a test loads each
		gives := func(wanted path) bool {
			return slices.ContainsFunc(module.Rules, func(r *ast.Rule) bool { return partOf(r).overlaps(wanted) })
		}
		if n := len(only(read, gives)); n > most && 2*n > len(read) && slices.ContainsFunc(lacking, gives) {
			best, most = name, n
		}
	}
	if best != "" {
		return "if the policy is written for that gateway's input, give --adapter " + best
	}
	lines := []string{"package woulddeny.adapter"}
	for _, wanted := range read {
		isWithin := func(other path) bool { return len(other) < len(wanted) && other.overlaps(wanted) }
		if !slices.ContainsFunc(read, isWithin) {
			lines = append(lines, "request"+strings.TrimPrefix(wanted.String(), "input")+" := "+guessFor(wanted))
		}
	}
	return "correct the names, or give --adapter a .rego file that you make from these lines: `" +
		strings.Join(lines, "` `") + "`"
}

// guessFor is the part of a call record that a gateway's field probably stands for.
func guessFor(wanted path) string {
	for i, key := range slices.Backward(wanted) {
		if slices.Contains(argumentNames, key) {
			return slices.Concat(path{"arguments"}, wanted[i+1:]).String()
		}
	}
	switch last := wanted[len(wanted)-1]; {
	case slices.Contains(inputFields(), last):
		return path{last}.String()
	case slices.Contains([]string{"name", "tool_name", "action"}, last):
		return "input.tool"
	case last == "user":
		return "input.principal"
	default:
		return path{"claims", last}.String()
	}
}

// argumentNames are what gateways call a tool's arguments.
var argumentNames = []string{"arguments", "args", "tool_input", "tool_args", "parameters"}
