package builtin

import (
	"cmp"
	"slices"
	"strings"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mask"
	"github.com/woulddeny/woulddeny/internal/text/destination"
	"github.com/woulddeny/woulddeny/internal/text/glob"
	"github.com/woulddeny/woulddeny/internal/text/yamlfile"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/policy/origin"
	"github.com/woulddeny/woulddeny/toolcall"
)

var originKinds = []string{"address", "host", "account", string(origin.Name), string(origin.Other)}

var originType = &ruleType{
	name: "origin", risk: 85, parse: parseOrigin,
	keys: []key{
		{name: "kind", schema: oneOf(originKinds...), required: true},
		{name: "allowed", schema: texts()},
		{name: "fields", schema: mapOf(texts())},
		{name: "tools", schema: texts()},
		{name: "arguments", schema: texts()},
		{name: "except", schema: listOf(object(exemptionKeys))},
	},
}

// origins denies a call with a value that nothing vouches for. It goes beyond AG2.
type origins struct {
	Kind    destination.Kind
	Allowed []string
	// Fields vouch for the values that they hold.
	Fields []vouchingField
	// Tools, if set, are the only ones that the rule looks at.
	Tools glob.Set
	// Arguments are paths whose every value is a recipient, in whatever form.
	Arguments []string
	Except    []exemption

	patterns glob.Set
}

type vouchingField struct {
	Tool  glob.Pattern
	Field string
}

func (f vouchingField) String() string { return f.Tool.String() + ":" + f.Field }

func parseOrigin(_ *Policy, fields yamlfile.Map) options {
	o := &origins{
		Kind:      destination.Kind(fields.Need("kind").OneOf("kind", "", originKinds...)),
		Tools:     glob.NewSet(sorted(fields.Get("tools").Texts())),
		Arguments: sorted(fields.Get("arguments").Texts()),
		Except:    parseExemptions(fields.Get("except")),
	}
	for _, written := range fields.Get("allowed").Texts() {
		if o.Kind == destination.Host && strings.Contains(written, "/") {
			fields.Get("allowed").Fail("%q is no host; write the name alone, as in example.com", written)
		}
		o.Allowed = append(o.Allowed, strings.ToLower(destination.Normal(o.Kind, written)))
	}
	o.Allowed = sorted(o.Allowed)
	o.patterns = patternsAmong(o.Allowed)
	for _, tool := range fields.Get("fields").Entries() {
		for _, field := range tool.Texts() {
			o.Fields = append(o.Fields, vouchingField{glob.New(tool.Name()), listIndex.ReplaceAllString(field, "")})
		}
	}
	slices.SortFunc(o.Fields, func(a, b vouchingField) int { return strings.Compare(a.String(), b.String()) })
	switch {
	case o.Kind == origin.Name && o.Arguments == nil:
		fields.Get("kind").Fail("a name has no form to be found by; list the arguments that hold one")
	case o.Kind == origin.Other && o.Arguments != nil:
		fields.Get("arguments").Fail("kind other looks at every argument; leave some out with except")
	}
	return o
}

func (*origins) needs() engine.Needs {
	return engine.Needs{Arguments: true, Session: true, History: true}
}

func (o *origins) title() string { return string(o.Kind) }

func (o *origins) exempt(tool string) (paths []string, whole bool) {
	return (&scanning{Except: o.Except}).exempt(tool)
}

func (o *origins) looksAt(tool string) bool {
	_, isExempt := o.exempt(tool)
	return o.Tools.Admits(tool) && !isExempt
}

func (o *origins) bind(r *reader) check {
	codes := []string{"ORIGIN_NOT_TRUSTED:" + string(o.Kind)}
	return func(state engine.State) (f finding) {
		if !o.looksAt(r.call.Tool) {
			return f
		}
		if r.call.Arguments == "" {
			return finding{unknown: noArguments}
		}
		ledger := ledgerOf(state.Own)
		if !r.realTime && ledger.Precedes(r.call) {
			return finding{unknown: outOfOrder}
		}
		o.unlisted(r, func(v origin.Value) {
			switch refused, unknown := o.refuses(v, ledger, r.call); {
			case refused && f.codes == nil:
				f = finding{codes: codes, paths: []string{strings.Clone(v.Path)}}
				f.origin, f.originCall = ledger.Describe(v)
			case refused:
				f.paths = with(f.paths, strings.Clone(v.Path))
			case f.codes == nil:
				f.unknown = cmp.Or(f.unknown, unknown)
			}
		})
		return f
	}
}

// unlisted visits the call's values that the rule looks at and does not list.
func (o *origins) unlisted(r *reader, visit func(origin.Value)) {
	paths, _ := o.exempt(r.call.Tool)
	isExempt := omitter(paths)
	offer := func(v origin.Value) {
		text := strings.ToLower(v.Text)
		_, listed := slices.BinarySearch(o.Allowed, text)
		if !listed && !o.patterns.Match(text) && (isExempt == nil || !isExempt(v.Path)) {
			visit(v)
		}
	}
	if o.Kind == origin.Other {
		r.parsed().Leaves("", func(path string, leaf jsontree.Value) {
			if v, ok := origin.Quotable(path, leaf); ok {
				offer(v)
			}
		})
		return
	}
	for _, v := range r.destinations() {
		if v.Kind == o.Kind {
			offer(v)
		}
	}
	if o.Arguments == nil {
		return
	}
	r.parsed().Leaves("", func(path string, leaf jsontree.Value) {
		holds := func(parent string) bool { return jsontree.Within(path, parent) }
		if leaf.Kind() != jsontree.Null && slices.ContainsFunc(o.Arguments, holds) {
			origin.Recipients(path, leaf.Text(), offer)
		}
	})
}

// destinations finds those in the call's arguments, once for all rules.
func (r *reader) destinations() []origin.Value {
	args := r.parsed()
	r.once(&r.finding, func() {
		r.found = origin.AppendDestinations(r.found[:0], args)
	})
	return r.found
}

// refuses gives a reason instead, where something that the ledger lacks could change the answer.
func (o *origins) refuses(v origin.Value, ledger *origin.Ledger, call *toolcall.Call) (refused bool, unknown string) {
	if ledger.Requested(v) {
		return false, ""
	}
	isSuspect := true
	if o.Kind == origin.Other {
		_, isSuspect = ledger.Quote(v)
	}
	if !isSuspect {
		unknown = ledger.Gap(call, origin.AnyTool)
	}
	if !isSuspect && unknown == "" || o.Fields != nil && slices.ContainsFunc(ledger.Fields(v), o.names) {
		return false, ""
	}
	unknown = cmp.Or(unknown, ledger.Gap(call, o.namesTool))
	return unknown == "", unknown
}

func (o *origins) names(place origin.Place) bool {
	return slices.ContainsFunc(o.Fields, func(f vouchingField) bool {
		return f.Field == place.Field && f.Tool.Match(place.Tool)
	})
}

func (o *origins) namesTool(tool string) bool {
	return slices.ContainsFunc(o.Fields, func(f vouchingField) bool { return f.Tool.Match(tool) })
}

func (o *origins) reads(call *toolcall.Call, masker *mask.Masker) string {
	return masker.Excerpt(jsontree.Parse(string(cmp.Or(call.Arguments, "{}"))), longestRead)
}

// asList is the rule without its fields and exemptions.
func (o *origins) asList() *destinations {
	return &destinations{Kind: o.Kind, Allowed: o.Allowed, Tools: o.Tools, Arguments: o.Arguments}
}

func (o *origins) phrases() []string {
	all := append([]string{"kind " + string(o.Kind)}, o.asList().phrases()...)
	for _, f := range o.Fields {
		all = append(all, "from "+f.String())
	}
	return append(all, (&scanning{Except: o.Except}).phrases()...)
}

func (o *origins) mentions() (arguments, constants []string) { return o.asList().mentions() }

func (o *origins) problems() (all []string) {
	if slices.Contains(o.Allowed, "*") {
		all = append(all, "idle: it allows every value")
	}
	for _, f := range o.Fields {
		if o.Kind != origin.Other && origin.OutsiderCanFill(f.Field) {
			all = append(all, "an outsider may be able to fill "+f.String()+", and would then vouch for themselves")
		}
	}
	return all
}

// isAsStrictAs holds if the rule looks at all that an earlier one did, and lets no more vouch.
func (o *origins) isAsStrictAs(was *origins) bool {
	return isAsStrict(o.asList(), was.asList()) && isSubset(o.Fields, was.Fields) && isSubset(o.Except, was.Except)
}
