package tables

import (
	"errors"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/formats/described"
	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// Mapped is JSON of any shape, in which --map says where each field is.
var Mapped = reader.Format{
	Name:      "json",
	Title:     "JSON read through --map",
	Recognise: func(head reader.Head) bool { return len(head.Map) > 0 && head.IsJSON() },
	Read:      readMapped,
}

// outward starts a path that is followed from the object around the call. Each repeat goes out one more level.
const outward = "../"

// listMarks are how jq and JSONPath spell "every item", which a path of each= does without being told.
var listMarks = strings.NewReplacer("[]", "", "[*]", "")

func readMapped(in *reader.Input, out *reader.Sink) error {
	calls := rows{out: out, mapping: in.Map}
	listPath := listMarks.Replace(in.Map[eachKey])
	if listPath == "" {
		return in.Documents(out, func(d reader.Document) error { return calls.read(d.Line, d.Result) })
	}
	nested := newNestedRows(calls)
	return in.Documents(out, func(d reader.Document) error {
		keys := keysTo(d.Result, listPath)
		if !lookUp(d.Result, keys[0]).Exists() {
			out.Reject(d.Line, errors.New("it has no list at "+listPath))
		}
		var err error
		described.Descend(d.Result, keys, lookUpUnquoted, func(trail []gjson.Result) {
			if err == nil {
				err = nested.read(d.Line, trail)
			}
		})
		return err
	})
}

// keysTo splits a path into what leads to its first list, and each key after that.
func keysTo(document gjson.Result, path string) []string {
	if lookUp(document, path).Exists() {
		return []string{path}
	}
	keys := strings.Split(strings.ReplaceAll(path, ".#.", "."), ".")
	for i := 1; i < len(keys); i++ {
		if first := strings.Join(keys[:i], "."); lookUpUnquoted(document, first).IsArray() {
			return append([]string{first}, keys[i:]...)
		}
	}
	return []string{path}
}

func lookUpUnquoted(object gjson.Result, key string) gjson.Result {
	found := lookUp(object, key)
	if strings.HasPrefix(found.Str, "[") && reader.IsJSON(found.Str) {
		return gjson.Parse(found.Str)
	}
	return reader.Unquoted(found)
}

// nestedRows reads calls that take some of their fields from the objects around them.
type nestedRows struct {
	rows
	outer map[string]*outerField
}

// An outerField remembers its value, since many calls share the large object that has it.
type outerField struct {
	levels int
	path   string
	object string
	value  gjson.Result
}

func newNestedRows(calls rows) nestedRows {
	n := nestedRows{rows: calls, outer: map[string]*outerField{}}
	n.mapping = maps.Clone(calls.mapping)
	for field, path := range calls.mapping {
		if levels := strings.Count(path, outward); levels > 0 {
			n.outer[field] = &outerField{levels: levels, path: strings.ReplaceAll(path, outward, "")}
			delete(n.mapping, field)
		}
	}
	return n
}

func (n nestedRows) read(line int64, trail []gjson.Result) error {
	last := len(trail) - 1
	if len(n.outer) == 0 {
		return n.rows.read(line, trail[last])
	}
	fields := n.fields(trail[last])
	for name, field := range n.outer {
		object := trail[max(0, last-field.levels)]
		if object.Raw != field.object {
			field.object, field.value = object.Raw, lookUp(object, field.path)
		}
		fields[name] = field.value
	}
	text, err := recordOf(fields)
	if err != nil {
		n.out.Reject(line, err)
		return nil
	}
	return n.out.Record(line, text)
}
