package rego

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// result is what OPA gave for one document.
type result struct {
	// value is nil if the document is undefined.
	value *ast.Term
	// failed describes the first function that failed. OPA went on, and took its result as undefined.
	failed string
	// stopped says why there is no value.
	stopped string
}

// run prepares a query with a budget of its own, and hands it to use.
func (p *Policy) run(body ast.Body, in *input, steps int, use func(context.Context, *topdown.Query) error) error {
	ctx := context.Background()
	txn, err := p.store.NewTransaction(ctx, storage.TransactionParams{})
	if err != nil {
		return err
	}
	defer p.store.Abort(ctx, txn)

	spending := newBudget(in, steps, p.dataSize)
	query := topdown.NewQuery(body).
		WithCompiler(p.compiler).
		WithStore(p.store).
		WithTransaction(txn).
		WithInput(ast.NewTerm(in.object)).
		WithTime(in.time).
		WithNondeterministicBuiltins(true).
		WithMetrics(metrics.NoOp()).
		WithCancel(spending)
	err = use(ctx, query)
	if spending.unrecorded != "" {
		return unrecorded{why: spending.unrecorded}
	}
	if spending.isSpent() {
		*in.overran = true
		return errSpent
	}
	return err
}

// evaluate finds the value of a query. Prepare may be nil.
func (p *Policy) evaluate(body ast.Body, in *input, prepare func(*topdown.Query)) result {
	var (
		r        result
		failures []topdown.Error
	)
	err := p.run(body, in, mostSteps, func(ctx context.Context, query *topdown.Query) error {
		if prepare != nil {
			prepare(query)
		}
		return query.WithBuiltinErrorList(&failures).Iter(ctx, func(found topdown.QueryResult) error {
			r.value = found[valueVar]
			return nil
		})
	})
	if err != nil {
		return result{stopped: describe(err)}
	}
	if len(failures) > 0 {
		r.failed = describe(&failures[0])
	}
	return r
}

// describe words an error without OPA's message, which can quote the call.
func describe(err error) string {
	failure, ok := errors.AsType[*topdown.Error](err)
	_, isUnrecorded := errors.AsType[unrecorded](err)
	switch {
	case isUnrecorded || errors.Is(err, errSpent):
		return err.Error()
	case !ok || failure.Location == nil:
		return "OPA could not evaluate the policy"
	}
	what := "a function failed on the value that it was given"
	switch failure.Code {
	case topdown.TypeErr:
		what = "a function was given a value of the wrong type"
	case topdown.ConflictErr:
		what = "rules gave conflicting values"
	}
	return fmt.Sprintf("%s:%d: %s", failure.Location.File, failure.Location.Row, what)
}

// rulesBehind lists the rules that gave a document the value that it has. Tracing is slow, so it is a second pass.
func (p *Policy) rulesBehind(d *document, in *input) []*rule {
	if len(d.rules) == 1 {
		return d.rules
	}
	held := exits{}
	p.valueOf(d, in, held)
	var rules, fallback []*rule
	for _, r := range d.rules {
		for branch := r.source; branch != nil; branch = branch.Else {
			switch {
			case r.source.Default:
				fallback = []*rule{r}
			case held[placeOf(branch)] && !slices.Contains(rules, r):
				rules = append(rules, r)
			}
		}
	}
	if rules == nil {
		return fallback
	}
	return rules
}

// exits is a tracer that notes the rules whose bodies held.
type exits map[place]bool

func (exits) Enabled() bool { return true }

func (exits) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (e exits) TraceEvent(event topdown.Event) {
	if r, ok := event.Node.(*ast.Rule); ok && event.Op == topdown.ExitOp {
		e[placeOf(r)] = true
	}
}
