package builtin

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/policy/engine"
)

// A document is a policy's text as a tree that can be edited and written again.
type document struct {
	root   *yaml.Node
	isJSON bool
}

func readDocument(text string) (document, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	d := document{root: new(yaml.Node), isJSON: json.Valid([]byte(text))}
	if d.isJSON {
		appendNodes(d.root, fromJSON(text))
		return d, nil
	}
	return d, yaml.Unmarshal([]byte(text), d.root)
}

func (d document) top() *yaml.Node { return d.root.Content[0] }

// remove takes out a key at the top, and keeps its comments.
func (d document) remove(key string) {
	top := d.top()
	if at := keyIndex(top, key); at >= 0 {
		keepComments(d.root, top.Content[at:at+2]...)
		top.Content = slices.Delete(top.Content, at, at+2)
	}
}

func (d document) encode() (string, error) {
	if d.isJSON {
		return toJSON(d.top(), "\n") + "\n", nil
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(d.root), encoder.Close())
	return out.String(), err
}

const stringTag = "!!str"

func textNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: value}
}

func appendNodes(parent *yaml.Node, children ...*yaml.Node) {
	parent.Content = append(parent.Content, children...)
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// keyIndex is the index of a key in a mapping, or -1.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// value returns what stands under a key, adding the key if need be.
func value(mapping *yaml.Node, key string) *yaml.Node {
	if keyIndex(mapping, key) < 0 {
		appendNodes(mapping, textNode(key), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
	}
	return mapping.Content[keyIndex(mapping, key)+1]
}

// setLiteral writes a number or a boolean.
func setLiteral(mapping *yaml.Node, key, literal string) {
	n := value(mapping, key)
	n.Kind, n.Tag, n.Style, n.Value, n.Alias = yaml.ScalarNode, "", 0, literal, nil
}

func setNumber(mapping *yaml.Node, key string, number float64) {
	setLiteral(mapping, key, engine.Decimal(number))
}

// list returns the sequence under a key. It makes one from nothing, a lone scalar or an alias.
func list(mapping *yaml.Node, key string) *yaml.Node {
	n := value(mapping, key)
	if n.Kind == yaml.SequenceNode {
		return n
	}
	from := resolved(n)
	items, style := slices.Clone(from.Content), from.Style&yaml.FlowStyle
	if from.Kind == yaml.ScalarNode && from.Tag != "!!null" {
		items, style = []*yaml.Node{textNode(from.Value)}, yaml.FlowStyle
	}
	n.Kind, n.Tag, n.Style, n.Value, n.Alias, n.Content = yaml.SequenceNode, "", style, "", nil, items
	return n
}

// keepComments moves the comments of nodes that are removed above one that stays.
func keepComments(stays *yaml.Node, removed ...*yaml.Node) {
	for _, n := range removed {
		comments := []string{stays.HeadComment, n.HeadComment, n.LineComment, n.FootComment}
		stays.HeadComment = strings.Join(slices.DeleteFunc(comments, func(c string) bool { return c == "" }), "\n")
		keepComments(stays, n.Content...)
	}
}

// fromJSON keeps the order of keys and the digits of numbers. YAML's parser would refuse some of JSON's escapes.
func fromJSON(raw string) *yaml.Node {
	v := gjson.Parse(raw)
	switch v.Type {
	case gjson.String:
		return textNode(v.Str)
	case gjson.Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	case gjson.Number, gjson.True, gjson.False:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v.Raw}
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if v.IsObject() {
		n.Kind = yaml.MappingNode
	}
	for key, item := range v.ForEach {
		if v.IsObject() {
			appendNodes(n, textNode(key.Str))
		}
		appendNodes(n, fromJSON(item.Raw))
	}
	return n
}

// toJSON writes a node whose line starts with margin.
func toJSON(n *yaml.Node, margin string) string {
	if n.Tag == stringTag {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(n.Value) // a string always has a JSON form
		return strings.TrimSpace(quoted.String())
	}
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	var items []string
	brackets, inner := "[]", margin+"  "
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			items[i/2] += ": " + toJSON(child, inner)
		} else {
			items = append(items, inner+toJSON(child, inner))
		}
	}
	if items == nil {
		return brackets
	}
	return brackets[:1] + strings.Join(items, ",") + margin + brackets[1:]
}
