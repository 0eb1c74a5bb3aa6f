// Package yamlfile reads YAML and JSON files strictly. Every mistake is reported
// with file, line and a fix. The first one is kept and reading goes on with zero
// values, so a loader checks File.Err once, at its end.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/text/hint"
)

// File is a parsed file.
type File struct {
	Root Node
	name string
	line int
	err  error
}

// Node is a value in a file. A key that is not there gives a node that is Absent.
type Node struct {
	file *File
	node *yaml.Node
	name string
	// Line is where the value stands, or where it is missing.
	Line int
}

// Map is a mapping whose keys are known to be valid.
type Map struct {
	Node
	entries []Node
}

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

const (
	mostLevels = 200
	// aliasAllowance is how many more nodes and bytes aliases may expand to than the file has bytes.
	aliasAllowance = 100_000
)

// Parse reads the one document in text.
func Parse(name, text string) (*File, error) {
	files, err := ParseAll(name, text)
	switch {
	case err != nil:
		return nil, err
	case len(files) > 1:
		return nil, fmt.Errorf("%s:%d: a second document starts here; keep one per file", name, files[1].line)
	case len(files) == 1:
		return files[0], nil
	}
	f := &File{name: name}
	f.Root = Node{file: f, name: "the file", Line: 1}
	return f, nil
}

// ParseAll reads each document in text that is not empty.
func ParseAll(name, text string) ([]*File, error) {
	if jsontext.Value(text).IsValid() {
		// YAML lacks two of JSON's escapes (\/ and surrogate pairs) and its tabs.
		text = jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(literal string) string {
			plain, _ := jsontext.AppendFormat(nil, []byte(literal))
			return string(plain)
		})
	}
	var files []*File
	budget := len(text) + aliasAllowance
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, syntaxError(name, err)
		case doc.Content[0].Tag == "!!null":
			continue
		case !fits(&doc, &budget, 0):
			return nil, fmt.Errorf("%s: nested deeper than %d levels, or its aliases expand too far", name, mostLevels)
		}
		f := &File{name: name, line: doc.Line}
		f.Root = Node{file: f}.child("the file", doc.Content[0])
		files = append(files, f)
	}
}

func syntaxError(name string, err error) error {
	problem, place := err.Error(), name
	if m := syntaxLine.FindStringSubmatch(problem); m != nil {
		problem = problem[len(m[0]):]
		if line := m[1]; line != "" {
			place += ":" + line
		}
	}
	fix := `check the indentation (spaces, not tabs), and quote values that start with * or hold ": "`
	switch {
	case strings.Contains(problem, "escape"):
		fix = "put patterns in single quotes"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		fix = "save the file as UTF-8"
	}
	return fmt.Errorf("%s: not valid YAML: %s; %s", place, problem, fix)
}

// fits reports whether the node, with its aliases expanded, stays within the budget and the limit on depth.
func fits(n *yaml.Node, budget *int, depth int) bool {
	*budget--
	if *budget < 0 || depth > mostLevels {
		return false
	}
	if n.Alias != nil {
		*budget -= len(n.Alias.Value)
		return fits(n.Alias, budget, depth+1)
	}
	return !slices.ContainsFunc(n.Content, func(c *yaml.Node) bool { return !fits(c, budget, depth+1) })
}

// Err is the first mistake found.
func (f *File) Err() error { return f.err }

func (n Node) child(name string, node *yaml.Node) Node {
	line := node.Line
	for node.Alias != nil {
		node = node.Alias
	}
	return Node{file: n.file, node: node, name: name, Line: line}
}

// Fail records a mistake at this node.
func (n Node) Fail(format string, args ...any) {
	if n.file.err == nil {
		n.file.err = fmt.Errorf("%s:%d: %s", n.file.name, n.Line, fmt.Sprintf(format, args...))
	}
}

// Name is the key under which the node stands.
func (n Node) Name() string { return n.name }

// Absent reports whether the key was not there.
func (n Node) Absent() bool { return n.node == nil }

// IsList reports whether the node is a sequence.
func (n Node) IsList() bool { return n.node != nil && n.node.Kind == yaml.SequenceNode }

// IsMap reports whether the node is a mapping.
func (n Node) IsMap() bool { return n.node != nil && n.node.Kind == yaml.MappingNode }

// List returns the items of a sequence.
func (n Node) List() []Node {
	if !n.IsList() {
		if !n.Absent() {
			n.Fail("%s must be a list; write [] for an empty one", n.name)
		}
		return nil
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = n.child("an item of "+n.name, item)
	}
	return items
}

// Entries returns the values of a mapping in file order.
func (n Node) Entries() []Node {
	if !n.IsMap() {
		if !n.Absent() {
			n.Fail("%s must be a mapping of keys to values", n.name)
		}
		return nil
	}
	var entries, inherited []Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.node.Content, 2) {
		key := n.child("a key", pair[0]) // a key may be an alias too
		value := n.child(key.node.Value, pair[1])
		value.Line = key.Line
		switch {
		case pair[0].Tag == "!!merge":
			inherited = append(inherited, value.Entries()...)
		case seen[value.name]:
			value.Fail("%q appears twice; keep one", value.name)
		default:
			seen[value.name] = true
			entries = append(entries, value)
		}
	}
	return append(slices.DeleteFunc(inherited, func(e Node) bool { return seen[e.name] }), entries...)
}

// Map returns a mapping that has no keys but the valid ones.
func (n Node) Map(valid ...string) Map {
	m := Map{Node: n, entries: n.Entries()}
	for _, entry := range m.entries {
		if !slices.Contains(valid, entry.name) {
			entry.Fail("unknown key %q; %s", entry.name, hint.Nearest(entry.name, valid))
		}
	}
	return m
}

// Peek looks one key up before the valid keys are known.
func (n Node) Peek(key string) Node { return Map{Node: n, entries: n.Entries()}.Get(key) }

// Get looks a key up.
func (m Map) Get(key string) Node {
	for _, entry := range m.entries {
		if entry.name == key {
			return entry
		}
	}
	return Node{file: m.file, name: key, Line: m.Line}
}

// Need looks up a key that must be there.
func (m Map) Need(key string) Node {
	n := m.Get(key)
	if n.Absent() {
		n.Fail("%q is missing; add it", key)
	}
	return n
}
