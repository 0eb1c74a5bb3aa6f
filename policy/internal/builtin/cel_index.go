package builtin

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/woulddeny/woulddeny/policy/internal/history"
)

// A selection is a list of a session's calls that only ever grows, so that its indexes stay true.
type selection struct {
	items   []ref.Val
	indexes map[*lookup]*index
}

// selected is a selection as a CEL value.
type selected struct {
	traits.Lister
	*selection
}

func (s *selection) value() ref.Val {
	return selected{Lister: types.NewRefValList(types.DefaultTypeAdapter, slices.Clip(s.items)), selection: s}
}

// An index files the items of a selection that may meet a lookup's condition, by the values that it compares.
type index struct {
	done    int
	buckets map[history.Key]*bucket
	// failures are the sets of joins that some item could not be evaluated for. Bit n stands for the nth join.
	failures []uint64
	// gaps are what the items' records were found to lack.
	gaps []string
}

// A bucket has the positions of items with one key. The parts of the condition that the index knows hold for the
// sure ones, and give an error for the failing ones.
type bucket struct {
	sure, failing []int
	// calls are the sure ones themselves.
	calls []ref.Val
	// listed is what filter() or map() makes of the sure ones.
	listed selection
}

// callVariable binds a macro's variable.
type callVariable struct {
	name  string
	value ref.Val
}

func (v *callVariable) ResolveName(name string) (any, bool) { return v.value, name == v.name }

func (*callVariable) Parent() cel.Activation { return nil }

// update files the items that are new.
func (x *index) update(l *lookup, items []ref.Val, frame *interpreter.ExecutionFrame, calls *callList) {
	missing := calls.missing
	defer func() { calls.missing = missing }()
	bound := &callVariable{name: l.variable}
	frame = frame.Push(bound)
	defer frame.Pop()
	evaluate := func(p *part) ref.Val {
		calls.missing = ""
		value := p.Exec(frame)
		if calls.missing != "" {
			x.gaps = with(x.gaps, calls.missing)
		}
		return value
	}
	for ; x.done < len(items); x.done++ {
		bound.value = items[x.done]
		x.file(l, bound.value, evaluate)
	}
}

func (x *index) file(l *lookup, call ref.Val, evaluate func(*part) ref.Val) {
	var (
		key    history.Key
		failed uint64
		fails  bool
	)
	// The joins come first, since a gap that they meet counts even if a later part rules the call out.
	for n, j := range l.joins {
		value := evaluate(j.ofCall)
		if types.IsError(value) {
			failed |= 1 << n
			continue
		}
		key, _ = withValue(key, value)
	}
	for _, test := range l.own {
		value, isFlag := evaluate(test.part).(types.Bool)
		fails = fails || !isFlag
		if isFlag && bool(value) != test.wanted {
			return
		}
	}
	var item ref.Val
	if l.item != nil {
		item = evaluate(l.item)
	}
	if !slices.Contains(x.failures, failed) {
		x.failures = append(x.failures, failed)
	}
	key = key.WithNumber(float64(failed))
	b := x.buckets[key]
	if b == nil {
		b = new(bucket)
		x.buckets[key] = b
	}
	if fails || failed != 0 || types.IsError(item) {
		b.failing = append(b.failing, x.done)
		return
	}
	b.sure, b.calls = append(b.sure, x.done), append(b.calls, call)
	if item != nil {
		b.listed.items = append(b.listed.items, item)
	}
}

// withValue adds a value to a key. If exact, just the values that equal it give the same key.
func withValue(key history.Key, value ref.Val) (longer history.Key, exact bool) {
	number := func(n float64) (history.Key, bool) { return key.WithNumber(n), history.IsExact(n) }
	switch v := value.(type) {
	case types.String:
		return key.WithText(string(v)), true
	case types.Bool:
		return key.WithFlag(bool(v)), true
	case types.Int:
		return number(float64(v))
	case types.Uint:
		return number(float64(v))
	case types.Double:
		return number(float64(v))
	}
	return key.WithOther(), false
}

// find gives the buckets that may have items which meet the condition. It fails for a value that keys cannot stand for.
func (l *lookup) find(s *selection, frame *interpreter.ExecutionFrame) (found []*bucket, ok bool) {
	const mostJoins = 8
	in := inputOf(frame)
	missing, missingEarlier := in.missing, in.earlier.missing
	values := make([]ref.Val, len(l.joins))
	for n, j := range l.joins {
		values[n] = j.other.Exec(frame)
		_, exact := withValue(history.Key{}, values[n])
		if !exact || n == mostJoins || in.missing != missing || in.earlier.missing != missingEarlier {
			in.missing, in.earlier.missing = missing, missingEarlier // the macro may never get that far
			return nil, false
		}
	}
	x := s.indexes[l]
	if x == nil {
		x = &index{buckets: map[history.Key]*bucket{}}
		if s.indexes == nil {
			s.indexes = map[*lookup]*index{}
		}
		s.indexes[l] = x
	}
	x.update(l, s.items, frame, in.earlier)
	in.gaps, in.skippedRest = with(in.gaps, x.gaps...), in.skippedRest || l.skipsRest
	for _, failed := range x.failures {
		var key history.Key
		for n, value := range values {
			if failed&(1<<n) == 0 {
				key, _ = withValue(key, value)
			}
		}
		if b := x.buckets[key.WithNumber(float64(failed))]; b != nil {
			found = append(found, b)
		}
	}
	return found, true
}

// inputName is how a node finds the evaluation that it is part of. No expression can spell it.
const inputName = "@input"

func inputOf(frame *interpreter.ExecutionFrame) *celInput {
	in, _ := frame.ResolveName(inputName)
	return in.(*celInput)
}

// narrowing is the list that a macro goes through, without the calls that cannot change the macro's value.
type narrowing struct {
	interpreter.InterpretableV2
	lookup *lookup
}

func (n *narrowing) Eval(variables cel.Activation) ref.Val {
	return interpreter.EvalActivation(variables, n.Exec)
}

func (n *narrowing) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	l, whole := n.lookup, n.InterpretableV2.Exec(frame)
	s, isSelection := whole.(selected)
	if !isSelection {
		return whole
	}
	found, ok := l.find(s.selection, frame)
	if !ok {
		return whole
	}
	isKnown := !l.hasRest && (l.decisive > 0 || l.item != nil)
	if !isKnown && len(found) == 1 && found[0].failing == nil {
		return types.NewRefValList(types.DefaultTypeAdapter, slices.Clip(found[0].calls))
	}
	var positions []int
	for _, b := range found {
		switch {
		case !isKnown:
			positions = append(append(positions, b.sure...), b.failing...)
		case len(b.failing) > 0:
			// The first error is the macro's, and the last one names the gap.
			positions = append(positions, b.failing[0], b.failing[len(b.failing)-1])
			fallthrough
		default:
			positions = append(positions, b.sure[:min(len(b.sure), l.decisive)]...)
		}
	}
	if isKnown && l.item != nil && len(positions) == 0 && len(found) == 1 {
		inputOf(frame).listed = &found[0].listed
	}
	slices.Sort(positions)
	items := make([]ref.Val, 0, len(positions))
	for _, at := range slices.Compact(positions) {
		items = append(items, s.items[at])
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

// listing is a filter() or map(). If the index has its value, narrowing leaves it no call to go through.
type listing struct{ interpreter.InterpretableV2 }

func (l *listing) Eval(variables cel.Activation) ref.Val {
	return interpreter.EvalActivation(variables, l.Exec)
}

func (l *listing) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := l.InterpretableV2.Exec(frame)
	in := inputOf(frame)
	if in.listed != nil {
		value, in.listed = in.listed.value(), nil
	}
	return value
}
