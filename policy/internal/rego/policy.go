// Package rego decides calls with policies in Rego, by OPA's own compiler and evaluator. docs/languages/rego.md says
// how a call is put to a policy.
//
// It imports OPA's ast and topdown, and not its rego package, which would add bundles, plugins and file loaders.
package rego

import (
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Policy is a compiled set of Rego modules with their data.
type Policy struct {
	name, digest string
	compiler     *ast.Compiler
	// indexed is nil unless the policy searches the history in a way that an index can help with.
	indexed *indexed
	store   storage.Store
	data    ast.Object
	// textSize is the length of the modules, and dataSize that of the data files.
	textSize, dataSize int
	// rules are all that the modules have, by file and line. The documents group those that can be asked.
	rules     []*rule
	byPlace   map[place]*rule
	documents []*document
	// query is the rule that the user has named, if any.
	query string
	// usual is the reading for a call that names no rule.
	usual *reading
	// adapter is nil if input is the call record.
	adapter *adapter

	mu sync.Mutex
	// logged are the readings for the paths that OPA's log has named.
	logged map[string]*reading
}

// Recognises reports whether any of the files is Rego.
func Recognises(sources []engine.Source) bool {
	return slices.ContainsFunc(sources, func(s engine.Source) bool { return extension(s) == ".rego" })
}

// Parse compiles the Rego files. The others are their data.
func Parse(sources []engine.Source, settings engine.Settings) (engine.Engine, error) {
	var (
		p   *Policy
		err error
	)
	first := sources[max(0, slices.IndexFunc(sources, isModule))]
	if failed := watched(func() { p, err = load(first, sources, settings) }); failed != nil {
		return nil, errorIn(first.File, "compiling it %v; simplify its most deeply nested values", failed)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Name is that of the first Rego file.
func (p *Policy) Name() string { return p.name }

// Digest follows the rules that can bear on a decision, and the data.
func (p *Policy) Digest() string { return p.digest }

// Needs follows from the fields of input that the rules name.
func (p *Policy) Needs() engine.Needs {
	read := p.ofRecord(p.usual)
	remembers := read.field(historyField) || read.field(originsField)
	isCalled := func(function string) bool { return p.usual.reads.functions[function] }
	return engine.Needs{
		Arguments: remembers || read.field("arguments"),
		Time:      read.field("time") || slices.ContainsFunc(readsClock, isCalled),
		Session:   remembers,
		History:   remembers,
	}
}

// Terms name the language, and say whether a rule asks.
func (p *Policy) Terms() engine.Terms {
	asks := slices.ContainsFunc(p.listed(), func(r *rule) bool { return slices.Contains(r.actions(), toolcall.Ask) })
	return engine.Terms{Language: "Rego", Asks: asks}
}

// Restore reads a session's earlier calls.
func (p *Policy) Restore(saved []byte) (engine.History, error) {
	if !p.Needs().History {
		return engine.NoHistory{}.Restore(saved)
	}
	if p.ofRecord(p.usual).field(originsField) {
		return restoreTraced(saved)
	}
	return history.Restore(saved)
}

// Rules lists the rules of the deciding documents, and the deny rules that those consult.
func (p *Policy) Rules() []engine.Rule {
	var all []engine.Rule
	for _, r := range p.listed() {
		all = append(all, r.Rule)
	}
	return all
}

func (p *Policy) listed() []*rule { return only(p.rules, func(r *rule) bool { return r.isListed }) }

// Since lists the rules, helpers and data that differ from an earlier Rego policy's.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	earlier, ok := before.(*Policy)
	if !ok {
		return nil
	}
	all := engine.CompareRules(earlier.Rules(), p.Rules())
	return append(all, compareParts(earlier.supporting(), p.supporting())...)
}
