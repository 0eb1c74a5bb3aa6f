package described

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A path is keys joined by dots. Several, with spaces between them, are alternatives.
type path string

// in is the value at the first alternative that has one.
func (p path) in(object gjson.Result) gjson.Result {
	for alternative := range strings.FieldsSeq(string(p)) {
		if found := object.Get(alternative); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// text is a copy of the string or number at the path, so it does not keep the document in memory.
func (p path) text(object gjson.Result) string {
	found := p.in(object)
	if found.Type == gjson.Number {
		return strings.Clone(found.Raw)
	}
	return strings.Clone(found.Str)
}

// each visits what every alternative leads to.
func (p path) each(object gjson.Result, visit func(gjson.Result)) {
	for alternative := range strings.FieldsSeq(string(p)) {
		Descend(object, strings.Split(alternative, "."), gjson.Result.Get, func(trail []gjson.Result) {
			visit(trail[len(trail)-1])
		})
	}
}

// Descend follows keys from an object, into every item of each list on the way. It visits each value at the end
// with its trail: the object, what each key led to, and so the value last. The trail is reused.
func Descend(
	object gjson.Result, keys []string, get func(gjson.Result, string) gjson.Result, visit func(trail []gjson.Result),
) {
	trail := make([]gjson.Result, len(keys)+1)
	var descend func(value gjson.Result, depth int)
	descend = func(value gjson.Result, depth int) {
		trail[depth] = value
		switch {
		case value.Type == gjson.Null:
		case value.IsArray():
			value.ForEach(func(_, item gjson.Result) bool {
				descend(item, depth)
				return true
			})
		case depth == len(keys):
			visit(trail)
		default:
			descend(get(value, keys[depth]), depth+1)
		}
	}
	descend(object, 0)
}

// A condition tells objects apart.
type condition func(gjson.Result) bool

// has holds if there is a value at each of the paths.
func has(paths ...path) condition {
	return func(object gjson.Result) bool {
		return !slices.ContainsFunc(paths, func(p path) bool { return !p.in(object).Exists() })
	}
}

// is holds if the value at the path is one of these.
func is(p path, values ...string) condition {
	return func(object gjson.Result) bool { return slices.Contains(values, p.in(object).String()) }
}

// starts holds if the text at the path starts in one of these ways.
func starts(p path, prefixes ...string) condition {
	return func(object gjson.Result) bool {
		text := p.in(object).Str
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
}

// mentions holds if the value at the path has one of these in it.
func mentions(p path, parts ...string) condition {
	return func(object gjson.Result) bool { return containsAny(p.in(object).String(), parts) }
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func not(c condition) condition { return func(object gjson.Result) bool { return !c(object) } }

func allOf(conditions ...condition) condition {
	return func(object gjson.Result) bool {
		return !slices.ContainsFunc(conditions, func(c condition) bool { return !c(object) })
	}
}

func anyOf(conditions ...condition) condition {
	return func(object gjson.Result) bool {
		return slices.ContainsFunc(conditions, func(c condition) bool { return c(object) })
	}
}
