package rego

import (
	"cmp"
	"errors"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// The functions by which a rewritten policy asks an index. The compiler refuses them in a text.
// Each takes a lookup's number and the values of its variables.
const (
	// positionsFunction gives, in order, the positions of the calls that may pass.
	positionsFunction = "woulddeny_positions"
	// reversedFunction gives them from the last.
	reversedFunction = "woulddeny_reversed"
	// gatherFunction gives what a comprehension or a rule collects.
	gatherFunction = "woulddeny_gather"
	// everyFunction tells whether all calls pass.
	everyFunction = "woulddeny_every"
)

// errNoIndex ends an evaluation that has to be done again, with the policy as it was written.
var errNoIndex = errors.New("the index has no answer")

// indexed is a second compilation of a policy, whose searches of the history ask an index. It gives the same values,
// meets the same errors and reads the same missing fields.
type indexed struct {
	compiler  *ast.Compiler
	functions map[string]*topdown.Builtin
}

// newIndexed is nil if the policy has no search that an index could help with. It takes the compiler for its own.
func (p *Policy) newIndexed(compiler *ast.Compiler) *indexed {
	lookups := rewrite(compiler)
	if lookups == nil {
		return nil
	}
	for _, l := range lookups {
		l.whole, l.keysOnly = l.query(l.own, cmp.Or(l.item, ast.NullTerm())), l.query(l.own[:l.forKeys], ast.NullTerm())
	}
	x := &indexed{compiler: compiler, functions: map[string]*topdown.Builtin{}}
	for name, answer := range answers {
		x.functions[name] = &topdown.Builtin{
			Decl: &ast.Builtin{Name: name, Decl: types.NewFunction(types.Args(types.N, types.A), types.A)},
			Func: func(ctx topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
				number, _ := operands[0].Value.(ast.Number).Int()
				in := ctx.Cancel.(*budget).input
				f, ok := p.lookUp(lookups[number], in, operands[1].Value.(*ast.Array))
				switch name {
				case reversedFunction:
					ok = ok && in.gaps.latest == "" // array.reverse reads every field, and so any that is missing
				case gatherFunction, everyFunction:
					ok = ok && f.isExact
				}
				if !ok {
					return topdown.Halt{Err: errNoIndex}
				}
				return answer(f, yield)
			},
		}
	}
	return x
}

var answers = map[string]func(found, func(*ast.Term) error) error{
	positionsFunction: yieldPositions,
	reversedFunction:  yieldReversed,
	gatherFunction:    func(f found, yield func(*ast.Term) error) error { return yield(ast.NewTerm(f.gathered)) },
	everyFunction:     func(f found, yield func(*ast.Term) error) error { return yield(ast.BooleanTerm(!f.someFail)) },
}

func yieldPositions(f found, yield func(*ast.Term) error) error {
	for len(f.positions)+len(f.unfiled) > 0 {
		next := &f.positions
		if len(f.positions) == 0 || len(f.unfiled) > 0 && f.unfiled[0] < f.positions[0] {
			next = &f.unfiled
		}
		if err := yield(ast.InternedTerm((*next)[0])); err != nil {
			return err
		}
		*next = (*next)[1:]
	}
	return nil
}

func yieldReversed(f found, yield func(*ast.Term) error) error {
	if len(f.unfiled) > 0 {
		f.positions = slices.Sorted(slices.Values(slices.Concat(f.positions, f.unfiled)))
	}
	for _, position := range slices.Backward(f.positions) {
		if err := yield(ast.InternedTerm(position)); err != nil {
			return err
		}
	}
	return nil
}

// valueOf evaluates a deciding document, with an index if that gets to the end. The tracer may be nil.
func (p *Policy) valueOf(d *document, in *input, tracer topdown.QueryTracer) result {
	trace := func(query *topdown.Query) {
		if tracer != nil {
			query.WithQueryTracer(tracer)
		}
	}
	if in.indexes != nil {
		overran := *in.overran
		r := p.evaluate(d.query, in, func(query *topdown.Query) {
			trace(query.WithCompiler(p.indexed.compiler).WithBuiltins(p.indexed.functions))
		})
		if r.stopped == "" {
			return r
		}
		*in.overran = overran
	}
	return p.evaluate(d.query, in, trace)
}
