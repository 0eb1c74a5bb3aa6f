package rego

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
)

func extension(s engine.Source) string { return strings.ToLower(filepath.Ext(s.File)) }

// isModule leaves out OPA's unit tests, which decide nothing and may mock what a policy cannot call.
func isModule(s engine.Source) bool {
	return extension(s) == ".rego" && !strings.HasSuffix(s.File, "_test.rego")
}

func errorIn(file, format string, args ...any) error {
	return fmt.Errorf("%s: %s", file, fmt.Sprintf(format, args...))
}

func errorAt(at *ast.Location, format string, args ...any) error {
	return errorIn(fmt.Sprintf("%s:%d", at.File, at.Row), format, args...)
}

// load reads the policy that is named for its first module.
func load(first engine.Source, sources []engine.Source, settings engine.Settings) (*Policy, error) {
	p := &Policy{
		name: engine.NameOf([]engine.Source{first}), data: ast.NewObject(),
		query: settings.Query, logged: map[string]*reading{},
	}
	sources, err := withAdapter(sources, settings.Adapter)
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, source := range sources {
		switch extension(source) {
		case ".rego":
			if isModule(source) {
				p.textSize += len(source.Text)
				modules[source.File], err = parseModule(source, ast.RegoV1, ast.RegoV0)
			}
		case ".json", ".yaml", ".yml":
			err = p.addData(source)
		default:
			err = errorIn(source.File, "a Rego policy takes .rego files, and .json or .yaml data; leave this one out")
		}
		if err != nil {
			return nil, err
		}
	}
	p.store = inmem.NewFromASTObject(p.data)
	if p.compiler, err = p.compile(first.File, modules); err != nil {
		// A file from before OPA 1.0 may read as v1 and still call what v1 has dropped, such as re_match.
		for _, source := range only(sources, isModule) {
			modules[source.File], _ = parseModule(source, ast.RegoV0, ast.RegoV1) // one of them has read it
		}
		if p.compiler, _ = p.compile(first.File, modules); p.compiler == nil {
			return nil, err
		}
	}
	if err := p.outline(first.File, modules); err != nil {
		return nil, err
	}
	if p.adapter, err = p.findAdapter(); err != nil {
		return nil, err
	}
	if p.adapter == nil && p.usual.reads.field(historyField) {
		second, err := p.compile(first.File, modules)
		if err != nil {
			return nil, err
		}
		p.indexed = p.newIndexed(second)
	}
	p.digest = engine.Digest("rego", p.meaning(settings)...)
	return p, nil
}

// meaning lists all that can bear on a decision.
func (p *Policy) meaning(settings engine.Settings) []string {
	meaning, rules := []string{p.data.String()}, slices.Clone(p.usual.rules)
	for _, d := range p.usual.deciding {
		meaning = append(meaning, d.path.String())
	}
	if p.query != "" {
		meaning = append(meaning, "whatever the log's path")
	} else if settings.DigestsAllRules || p.usual.refusal != "" {
		for _, d := range p.askable() {
			rules = append(rules, d.rules...)
		}
	}
	if p.adapter != nil {
		rules = append(rules, p.adapter.rules...)
	}
	for _, r := range closure(rules) {
		meaning = append(meaning, r.meaning)
	}
	slices.Sort(meaning)
	return meaning
}

// parseModule reads a file in the first version of Rego that fits.
func parseModule(source engine.Source, versions ...ast.RegoVersion) (*ast.Module, error) {
	var furthest *ast.Error
	for _, version := range versions {
		options := ast.ParserOptions{RegoVersion: version, ProcessAnnotation: true}
		module, err := ast.ParseModuleWithOpts(source.File, source.Text, options)
		if err == nil && module != nil {
			return module, nil
		}
		// The syntax that reads further is the one that the file is written in.
		if found := firstError(err); furthest == nil || rowOf(found) > rowOf(furthest) {
			furthest = found
		}
	}
	return nil, explained(source.File, furthest)
}

func firstError(err error) *ast.Error {
	if list, ok := errors.AsType[ast.Errors](err); ok && len(list) > 0 {
		return list[0]
	}
	if one, ok := errors.AsType[*ast.Error](err); ok {
		return one
	}
	return &ast.Error{Code: ast.ParseErr, Message: fmt.Sprint(err)}
}

func rowOf(err *ast.Error) int {
	if err.Location == nil {
		return 0
	}
	return err.Location.Row
}

// fixes follow OPA's own message.
var fixes = map[string]string{
	ast.ParseErr: "a file starts with `package main`, and a rule reads `deny contains \"WHY\" if { ... }`",
	ast.UnsafeVarErr: "give it a value with := or `some ... in` first, put text in double quotes, " +
		"or name the file that defines it too",
	ast.TypeErr:      "check the names and the types of the values on this line",
	ast.RecursionErr: "no rule may depend on itself",
}

// explained gives one of OPA's errors its place and a fix.
func explained(file string, err *ast.Error) error {
	message := err.Message
	if fix := fixes[err.Code]; fix != "" {
		message += "; " + fix
	}
	if rowOf(err) == 0 || err.Location.File == "" {
		return errorIn(file, "%s", message)
	}
	return errorAt(err.Location, "%s", message)
}

// addData merges a file's keys into the root of data, as `opa eval --data FILE` does.
func (p *Policy) addData(source engine.Source) error {
	file, err := yamlfile.Parse(source.File, source.Text)
	if err != nil {
		return err
	}
	if !file.Root.IsMap() {
		file.Root.Fail(`Rego's data must be an object; put the value under a key, as in {"tools": [...]}`)
	}
	text := file.Root.JSON()
	if file.Err() != nil {
		return file.Err()
	}
	merged, ok := p.data.Merge(new(converter).term(text).Value.(ast.Object))
	if !ok {
		return errorIn(source.File, "it sets a value that an earlier data file sets too; keep each in one file")
	}
	p.data = merged
	p.dataSize += len(text)
	return nil
}

func (p *Policy) compile(file string, modules map[string]*ast.Module) (*ast.Compiler, error) {
	ctx := context.Background()
	check := func(compiler *ast.Compiler) *ast.Error { return checkGrowth(compiler, p.textSize) }
	compiler := ast.NewCompiler().
		WithCapabilities(capabilities()).
		WithStageAfterID(ast.StageCheckRecursion, ast.CompilerStageDefinition{Name: "CheckGrowth", Stage: check})
	err := storage.Txn(ctx, p.store, storage.TransactionParams{}, func(txn storage.Transaction) error {
		compiler.WithPathConflictsCheck(storage.NonEmpty(ctx, p.store, txn)).Compile(modules)
		if !compiler.Failed() {
			return nil
		}
		if err := findRefused(modules); err != nil { // the compiler calls these undefined
			return err
		}
		return explained(file, compiler.Errors[0])
	})
	if err != nil {
		return nil, err
	}
	return compiler, nil
}
