package rego

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/woulddeny/woulddeny/policy/internal/history"
)

// indexes are what a long session's log keeps for Rego.
type indexes struct {
	// mu is against an evaluation that was given up, and goes on.
	mu       sync.Mutex
	byLookup map[*lookup]*index
}

// An index files the earlier calls that pass a lookup's own expressions, by the values that it compares.
type index struct {
	done    int
	buckets map[history.Key]*bucket
	// unfiled are the calls whose keys cannot be had without an error, or without a field that their record lacks.
	unfiled []int
	// inDoubt says that some call's evaluation met such a thing, and someFail that some call does not pass.
	inDoubt, someFail bool
	// room is the memory that is left. Below zero, the index is of no use.
	room int
}

// roomOfIndex is many times what the largest history needs.
const roomOfIndex = 128 << 20

// A bucket has the calls with one key, and what the lookup gathers of them.
type bucket struct {
	positions []int
	gathered  ast.Value
}

// update files the calls that are new.
func (x *index) update(p *Policy, l *lookup, in *input) {
	read := in.gaps.read.Load()
	defer func() {
		in.gaps.read.Store(read)
		if recover() != nil { // OPA cannot order a partEntry
			x.room = -1
		}
	}()
	for ; x.done < in.earlier.Len() && x.room >= 0; x.done++ {
		passes, sure := x.evaluate(p, l.whole, in)
		if !sure {
			x.inDoubt = true
			if passes, sure = x.evaluate(p, l.keysOnly, in); !sure {
				x.unfiled = append(x.unfiled, x.done)
				continue
			}
		}
		x.someFail = x.someFail || passes == nil
		for _, pass := range passes {
			x.file(l, pass.Elem(0).Value.(*ast.Array), pass.Elem(1))
		}
	}
}

// evaluate runs one of a lookup's queries on the next call. It is not sure if that left a mark on the decision.
func (x *index) evaluate(p *Policy, query ast.Body, in *input) (passes []*ast.Array, sure bool) {
	in.gaps.read.Store(nil)
	one := &input{size: in.size, overran: new(bool), object: ast.NewObject(
		ast.Item(ast.InternedTerm("position"), ast.InternedTerm(x.done)),
		ast.Item(ast.InternedTerm("call"), in.earlier.Elem(x.done)),
	)}
	var failures []topdown.Error
	err := p.run(query, one, mostSteps, func(ctx context.Context, q *topdown.Query) error {
		return q.WithBuiltinErrorList(&failures).Iter(ctx, func(found topdown.QueryResult) error {
			passes = append(passes, found[valueVar].Value.(*ast.Array))
			return nil
		})
	})
	if err != nil {
		x.room = -1
	}
	return passes, len(failures) == 0 && in.gaps.why() == ""
}

func (x *index) file(l *lookup, keys *ast.Array, item *ast.Term) {
	var key history.Key
	for i := range keys.Len() {
		var exact bool
		key, exact = withValue(key, keys.Elem(i).Value)
		_, isNumber := keys.Elem(i).Value.(ast.Number)
		x.inDoubt = x.inDoubt || isNumber && !exact
	}
	b := x.buckets[key]
	if b == nil {
		b = &bucket{gathered: l.nothing()}
		x.buckets[key] = b
	}
	x.room -= valueSize
	if !slices.Contains(b.positions[max(0, len(b.positions)-1):], x.done) {
		b.positions = append(b.positions, x.done)
	}
	if l.item == nil {
		return
	}
	charge(&x.room, item)
	if set, ok := b.gathered.(ast.Set); ok {
		set.Add(item)
	} else {
		b.gathered = b.gathered.(*ast.Array).Append(item)
	}
}

func (l *lookup) nothing() ast.Value {
	switch {
	case l.item == nil:
		return nil
	case l.asSet:
		return ast.NewSet()
	}
	return ast.NewArray()
}

// withValue adds a value to a key. Equal values give one key, and of those that are exact, no others do.
func withValue(key history.Key, value ast.Value) (longer history.Key, exact bool) {
	switch v := value.(type) {
	case ast.String:
		return key.WithText(string(v)), true
	case ast.Boolean:
		return key.WithFlag(bool(v)), true
	case ast.Number:
		n, _ := strconv.ParseFloat(string(v), 64)
		return key.WithNumber(n), strconv.FormatFloat(n, 'f', -1, 64) == string(v)
	}
	return key.WithOther(), false
}

// found is what an index has for one search.
type found struct {
	bucket
	unfiled []int
	// isExact says that the bucket has just the calls that pass, and that to evaluate them all would leave no mark.
	isExact, someFail bool
}

// lookUp fails if the index cannot be used. Given are the values of the lookup's variables.
func (p *Policy) lookUp(l *lookup, in *input, given *ast.Array) (f found, ok bool) {
	var key history.Key
	f.isExact = true
	for n, path := range slices.Concat(l.wanted, l.named) {
		var value ast.Value = in.object
		if at := slices.IndexFunc(l.given, path[0].Equal); at >= 0 {
			value = given.Elem(at).Value
		}
		if value = quietlyAt(value, path[1:]); value == nil || !value.IsGround() {
			return f, false
		}
		if n < len(l.wanted) {
			if !ast.IsScalar(value) {
				return f, false
			}
			var exact bool
			key, exact = withValue(key, value)
			f.isExact = f.isExact && exact
		}
	}
	in.indexes.mu.Lock()
	defer in.indexes.mu.Unlock()
	if in.indexes.byLookup == nil {
		in.indexes.byLookup = map[*lookup]*index{}
	}
	x := in.indexes.byLookup[l]
	if x == nil {
		x = &index{buckets: map[history.Key]*bucket{}, room: roomOfIndex}
		in.indexes.byLookup[l] = x
	}
	x.update(p, l, in)
	f.bucket = *cmp.Or(x.buckets[key], &bucket{gathered: l.nothing()})
	f.unfiled, f.isExact, f.someFail = x.unfiled, f.isExact && !x.inDoubt, x.someFail
	return f, x.room >= 0
}

// quietlyAt follows a path through objects, and notes no gap. It is nil if the path leads nowhere.
func quietlyAt(value ast.Value, path ast.Ref) ast.Value {
	for _, key := range path {
		if entry, ok := value.(*partEntry); ok {
			value = entry.Object
		}
		object, ok := value.(ast.Object)
		if !ok || object.Get(key) == nil {
			return nil
		}
		value = object.Get(key).Value
	}
	return value
}
