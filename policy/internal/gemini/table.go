package gemini

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// mostBrackets bounds how deep the TOML parser, which has no limit of its own, can recurse.
const mostBrackets = 100_000

// A table is a TOML table with the lines of its keys. Its getters keep the first error.
type table struct {
	file   string
	line   int
	lines  map[string]int
	values map[string]any
	err    error
}

// readTOML gives the document's top-level table, and the places of the tables under each [[name]].
func readTOML(source engine.Source) (*table, map[string][]*table, error) {
	if strings.Count(source.Text, "[")+strings.Count(source.Text, "{")+strings.Count(source.Text, ".") > mostBrackets {
		return nil, nil, fmt.Errorf("%s: more than %d brackets and dots; split the file", source.File, mostBrackets)
	}
	text := []byte(source.Text)
	top := &table{file: source.File, line: 1, lines: map[string]int{}}
	err := toml.Unmarshal(text, &top.values)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, nil, fmt.Errorf("%s:%d: not valid TOML: %s; quote every text, and put a pattern in 'single quotes'",
			source.File, line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	places, repeated := placeTables(text, top)
	if err != nil { // the library gives no place for a key that is set twice
		return nil, nil, fmt.Errorf("%s:%d: not valid TOML: %s; start each rule with [[rule]], and set each key once",
			source.File, max(repeated, 1), strings.TrimPrefix(err.Error(), "toml: "))
	}
	return top, places, nil
}

// placeTables notes the line of each header and key. It also gives the first line that repeats one, or 0.
func placeTables(text []byte, top *table) (places map[string][]*table, repeated int) {
	places = map[string][]*table{}
	var parser unstable.Parser
	parser.Reset(text)
	current, line, counted := top, 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		keys := expression.Key()
		keys.Next()
		name, offset, undotted := string(keys.Node().Data), int(keys.Node().Raw.Offset), keys.IsLast()
		line += strings.Count(string(text[counted:offset]), "\n")
		counted = offset

		owner := current
		if expression.Kind != unstable.KeyValue {
			owner = top
			current = &table{file: top.file, line: line, lines: map[string]int{}}
		}
		if owner.lines[name] == 0 {
			owner.lines[name] = line
		} else if undotted && repeated == 0 && expression.Kind != unstable.ArrayTable {
			repeated = line
		}
		if expression.Kind == unstable.ArrayTable && undotted {
			places[name] = append(places[name], current)
		}
	}
	return places, repeated
}

// tables are those of an array of tables. Inline ones have no places, and take the line of their key.
func (t *table) tables(key string, places []*table) []*table {
	items, _ := optional[[]any](t, key, "written as [["+key+"]], with two brackets")
	var all []*table
	for i, item := range items {
		inner := &table{file: t.file, line: t.lineOf(key)}
		if i < len(places) {
			inner = places[i]
		}
		var ok bool
		inner.values, ok = item.(map[string]any)
		if !ok {
			t.fail(key, "%s must be written as [[%[1]s]] tables", key)
		}
		all = append(all, inner)
	}
	return all
}

func (t *table) lineOf(key string) int { return max(t.lines[key], t.line) }

func (t *table) has(key string) bool { return t.values[key] != nil }

func (t *table) fail(key, format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("%s:%d: %s", t.file, t.lineOf(key), fmt.Sprintf(format, args...))
	}
}

// optional is a key's value if it has one. kind describes T for the error.
func optional[T any](t *table, key, kind string) (T, bool) {
	value, ok := t.values[key].(T)
	if !ok && t.has(key) {
		t.fail(key, "%s must be %s", key, kind)
	}
	return value, ok
}

func (t *table) text(key string) string {
	text, _ := optional[string](t, key, "a text in quotes")
	return text
}

func (t *table) flag(key string) (value, set bool) {
	return optional[bool](t, key, "true or false, without quotes")
}

// texts reads one text or a list of them.
func (t *table) texts(key string) []string {
	if text, ok := t.values[key].(string); ok {
		return []string{text}
	}
	const kind = "a text in quotes, or a list of them"
	items, _ := optional[[]any](t, key, kind)
	texts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if texts[i], ok = item.(string); !ok {
			t.fail(key, "%s must be %s", key, kind)
		}
	}
	return texts
}

// otherKeys are the table's keys that are not among the known ones, sorted.
func (t *table) otherKeys(known []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.values)), func(key string) bool {
		return slices.Contains(known, key)
	})
}
