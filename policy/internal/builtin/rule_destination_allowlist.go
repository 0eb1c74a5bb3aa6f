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
	"github.com/woulddeny/woulddeny/toolcall"
)

var destinationType = &ruleType{
	name: "destination_allowlist", risk: 85, parse: parseDestinations,
	keys: []key{
		{name: "kind", schema: oneOf("address", "host", "account"), required: true},
		{name: "allowed", schema: texts(), required: true},
		{name: "tools", schema: texts()},
		{name: "arguments", schema: texts()},
	},
}

// destinations denies a call whose arguments hold, anywhere, a destination that is not listed. It goes beyond AG2.
type destinations struct {
	Kind    destination.Kind
	Allowed []string
	// Tools, if set, are the only ones that the rule looks at.
	Tools glob.Set
	// Arguments are paths whose every value is a destination, in whatever form.
	Arguments []string
}

func parseDestinations(_ *Policy, fields yamlfile.Map) options {
	d := &destinations{
		Kind:      destination.Kind(fields.Need("kind").OneOf("kind", "", "address", "host", "account")),
		Tools:     glob.NewSet(sorted(fields.Get("tools").Texts())),
		Arguments: sorted(fields.Get("arguments").Texts()),
	}
	for _, written := range fields.Need("allowed").Texts() {
		if d.Kind == destination.Host && strings.Contains(written, "/") {
			fields.Get("allowed").Fail("%q is no host; write the name alone, as in example.com", written)
		}
		d.Allowed = append(d.Allowed, destination.Normal(d.Kind, written))
	}
	d.Allowed = sorted(d.Allowed)
	return d
}

func (*destinations) needs() engine.Needs { return engine.Needs{Arguments: true} }

func (d *destinations) title() string { return string(d.Kind) }

func (d *destinations) bind(r *reader) check {
	codes := []string{"DESTINATION_NOT_ALLOWED:" + string(d.Kind)}
	patterns := patternsAmong(d.Allowed)
	listed := func(written string) bool {
		normal := destination.Normal(d.Kind, written)
		_, exact := slices.BinarySearch(d.Allowed, normal)
		return exact || patterns.Match(normal)
	}
	return func(engine.State) (f finding) {
		if !d.Tools.Admits(r.call.Tool) {
			return f
		}
		if r.call.Arguments == "" {
			return finding{unknown: noArguments}
		}
		if d.Arguments == nil && !r.mayHaveDestination() {
			return f
		}
		r.parsed().Leaves("", func(path string, leaf jsontree.Value) {
			if leaf.Kind() != jsontree.Null && !d.admits(path, leaf.Text(), listed) {
				f.codes, f.paths = codes, with(f.paths, strings.Clone(path))
			}
		})
		return f
	}
}

// mayHaveDestination is false for most calls, which spares all rules on destinations their search.
func (r *reader) mayHaveDestination() bool {
	args := r.parsed()
	r.once(&r.glancing, func() { r.hasDestination = hasDestination(args) })
	return r.hasDestination
}

func hasDestination(v jsontree.Value) (found bool) {
	if v.Kind() == jsontree.String {
		destination.Find(v.Text(), func(destination.Kind, string) { found = true })
	}
	for item := range v.Items() {
		found = found || hasDestination(item)
	}
	return found
}

func patternsAmong(entries []string) glob.Set {
	isPlain := func(entry string) bool { return !strings.ContainsAny(entry, wildcards) }
	return glob.NewSet(slices.DeleteFunc(slices.Clone(entries), isPlain))
}

func (d *destinations) admits(path, text string, listed func(string) bool) bool {
	found, admitted := false, true
	destination.Find(text, func(kind destination.Kind, written string) {
		if kind == d.Kind {
			found, admitted = true, admitted && listed(written)
		}
	})
	if found || text == "" {
		return admitted
	}
	mustBeOne := slices.ContainsFunc(d.Arguments, func(parent string) bool { return jsontree.Within(path, parent) })
	return !mustBeOne || listed(text)
}

func (d *destinations) reads(call *toolcall.Call, masker *mask.Masker) string {
	return masker.Excerpt(jsontree.Parse(string(cmp.Or(call.Arguments, "{}"))), longestRead)
}

func (d *destinations) phrases() []string {
	all := slices.Clone(d.Allowed)
	for _, tool := range d.Tools {
		all = append(all, "on "+tool.String())
	}
	for _, path := range d.Arguments {
		all = append(all, "all of "+path)
	}
	return all
}

func (d *destinations) mentions() (arguments, constants []string) {
	for _, entry := range d.Allowed {
		if d.Kind == destination.Host {
			entry = "https://" + entry + "/"
		}
		constants = append(constants, strings.ReplaceAll(entry, "*", "x"))
	}
	return slices.Clone(d.Arguments), constants
}
