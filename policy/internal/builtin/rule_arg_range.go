package builtin

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
)

var argRangeType = &ruleType{
	name: "arg_range", risk: 85, parse: parseArgRange,
	keys: []key{
		{name: "tool", schema: ofType("string"), required: true},
		{name: "argument", schema: ofType("string"), required: true},
		{name: "min", schema: ofType("number")},
		{name: "max", schema: ofType("number")},
	},
}

// argRange keeps the numbers at an argument's path between two ends. It goes beyond AG2.
type argRange struct {
	Tool     glob.Pattern
	Argument string
	Min, Max float64
}

func parseArgRange(_ *Policy, fields yamlfile.Map) options {
	a := &argRange{
		Tool: glob.New(fields.Need("tool").Text("")), Argument: fields.Need("argument").Text(""),
		Min: fields.Get("min").Signed(-math.MaxFloat64), Max: fields.Get("max").Signed(math.MaxFloat64),
	}
	if len(a.ends()) == 0 || a.Min > a.Max {
		fields.Fail("arg_range needs a min, a max, or both in that order")
	}
	return a
}

func (*argRange) needs() engine.Needs { return engine.Needs{Arguments: true} }

func (a *argRange) tool() *glob.Pattern { return &a.Tool }

func (a *argRange) bind(r *reader) check {
	denied := finding{codes: []string{"ARG_RANGE:" + a.Argument}, paths: []string{a.Argument}}
	return func(engine.State) (f finding) {
		if !a.Tool.Match(r.call.Tool) {
			return f
		}
		if r.call.Arguments == "" {
			return finding{unknown: noArguments}
		}
		r.parsed().Leaves("", func(path string, leaf jsontree.Value) {
			if jsontree.Within(path, a.Argument) && leaf.Kind() != jsontree.Null && !a.admits(leaf) {
				f = denied
			}
		})
		return f
	}
}

// admits takes a number in quotes for that number, as most tools would. What is no number is out of range.
func (a *argRange) admits(value jsontree.Value) bool {
	number, err := strconv.ParseFloat(strings.TrimSpace(value.Text()), 64)
	return err == nil && a.Min <= number && number <= a.Max
}

func (a *argRange) reads(call *toolcall.Call, masker *mask.Masker) string {
	return a.Argument + " in " + masker.Excerpt(jsontree.Parse(string(cmp.Or(call.Arguments, "{}"))), longestRead)
}

// ends are those that the rule states.
func (a *argRange) ends() (stated []string) {
	for _, end := range []float64{a.Min, a.Max} {
		if math.Abs(end) < math.MaxFloat64 {
			stated = append(stated, engine.Decimal(end))
		}
	}
	return stated
}

func (a *argRange) phrases() (all []string) {
	if a.Min > -math.MaxFloat64 {
		all = append(all, a.Argument+" at least "+engine.Decimal(a.Min))
	}
	if a.Max < math.MaxFloat64 {
		all = append(all, a.Argument+" at most "+engine.Decimal(a.Max))
	}
	return all
}

func (a *argRange) mentions() (arguments, constants []string) { return []string{a.Argument}, a.ends() }
