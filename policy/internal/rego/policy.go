// Package rego decides calls with policies in Rego, by OPA's own compiler and evaluator. docs/languages/rego.md says
// how a call is put to a policy.
//
// It imports OPA's ast and topdown, and not its rego package, which would add bundles, plugins and file loaders.
package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"

	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/internal/history"
)

// Policy is a compiled set of Rego modules with their data.
type Policy struct {
	name, digest string
	compiler     *ast.Compiler
	store        storage.Store
	data         ast.Object
	// dataSize is the length of the data files.
	dataSize int
	// deciding are the documents of which each can deny a call. Those named deny come first.
	deciding []*document
	// ignored are those that have a deciding name, in a package that is not asked.
	ignored []*document
	// rules are all that the deciding documents depend on, their own included, by file and line.
	rules []*rule
	// reads is what those rules read together.
	reads reads
}

// Recognises reports whether any of the files is Rego.
func Recognises(sources []engine.Source) bool {
	return slices.ContainsFunc(sources, func(s engine.Source) bool { return extension(s) == ".rego" })
}

// Parse compiles the Rego files. The others are their data.
func Parse(sources []engine.Source, _ engine.Settings) (engine.Engine, error) {
	var (
		p   *Policy
		err error
	)
	first := sources[max(0, slices.IndexFunc(sources, isModule))]
	if failed := watched(func() { p, err = load(first, sources) }); failed != nil {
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
	remembers := p.reads.field(historyField)
	return engine.Needs{
		Arguments: remembers || p.reads.field("arguments"),
		Time:      p.reads.field("time"),
		Session:   remembers,
		History:   remembers,
	}
}

// Terms name the language.
func (*Policy) Terms() engine.Terms { return engine.Terms{Language: "Rego"} }

// Restore reads a session's earlier calls.
func (p *Policy) Restore(saved []byte) (engine.History, error) {
	if !p.reads.field(historyField) {
		return engine.NoHistory{}.Restore(saved)
	}
	return history.Restore(saved)
}

// Rules lists the rules of the deciding documents, and the deny rules that those consult.
func (p *Policy) Rules() []engine.Rule {
	var all []engine.Rule
	for _, r := range p.rules {
		if r.document != nil {
			all = append(all, r.Rule)
		}
	}
	return all
}

// Since lists the rules, helpers and data that differ from an earlier Rego policy's.
func (p *Policy) Since(before engine.Engine) []engine.Difference {
	earlier, ok := before.(*Policy)
	if !ok {
		return nil
	}
	all := engine.CompareRules(earlier.Rules(), p.Rules())
	return append(all, compareParts(earlier.supporting(), p.supporting())...)
}
