package origin

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pyliteral"
	"github.com/woulddeny/woulddeny/toolcall"
)

// The parts of a field's name that no key gives.
const (
	// WholeResult is the field of a result that is one text, or a list of texts.
	WholeResult = "(result)"
	// TheKey stands for a key that is data, such as an id, and anyKey for it on the way to a field below.
	TheKey = "(key)"
	anyKey = "*"
)

// A resultReader visits the texts and numbers of a result, each with the keys that lead to it.
type resultReader struct {
	keys  []string
	visit func(text string)
	// outer is for the result, and inner for the JSON in a text.
	outer, inner jsontree.Doc
}

var resultReaders = sync.Pool{New: func() any { return new(resultReader) }}

// readResult has the reader at hand during each visit, to name the field.
func readResult(result string, visit func(r *resultReader, text string)) {
	r := resultReaders.Get().(*resultReader)
	defer resultReaders.Put(r)
	r.visit = func(text string) { visit(r, text) }
	if result = strings.TrimSpace(result); result[0] == '"' {
		r.text(jsontree.Unquote(result))
	} else {
		r.read(r.outer.Parse(result))
	}
}

// field names the text at hand.
func (r *resultReader) field() string {
	if len(r.keys) == 0 {
		return WholeResult
	}
	return strings.Join(r.keys, ".")
}

// read opens the envelopes of MCP and of Gemini CLI's hooks, so that a field has one name wherever the call was
// recorded.
func (r *resultReader) read(top jsontree.Value) {
	blocks := top
	if content, ok := top.Get("content"); ok {
		blocks = content
	}
	_, isGeminis := top.Get("llmContent")
	switch {
	case isGeminis:
		r.gemini(top)
	case top.Kind() == jsontree.String:
		r.text(top.Text())
	case !isTextBlocks(blocks):
		r.json(top)
	case top.Kind() == jsontree.Array:
		r.blocks(top)
	default:
		for member := range top.Items() {
			switch member.Key() {
			case "content":
				r.blocks(member)
			case "structuredContent":
				r.json(member)
			default:
				r.below(member.Key(), func() { r.json(member) })
			}
		}
	}
}

func (r *resultReader) gemini(envelope jsontree.Value) {
	for member := range envelope.Items() {
		switch key := member.Key(); {
		case key == "llmContent" && member.Kind() == jsontree.Array:
			r.blocks(member)
		case key == "llmContent":
			r.read(member)
		case key != "returnDisplay": // which repeats the content, for the person
			r.below(key, func() { r.json(member) })
		}
	}
}

func isTextBlocks(v jsontree.Value) bool {
	if v.Kind() == jsontree.Array {
		for block := range v.Items() {
			kind, _ := block.Get("type")
			_, hasText := block.Get("text")
			return hasText && kind != (jsontree.Value{}) && kind.Text() == "text"
		}
	}
	return false
}

func (r *resultReader) blocks(list jsontree.Value) {
	for block := range list.Items() {
		if text, ok := block.Get("text"); ok && text.Kind() == jsontree.String {
			r.text(text.Text())
		} else {
			r.below("content", func() { r.json(block) })
		}
	}
}

var startsYAML = regexp.MustCompile(`^(?:- |[a-z_]\w*:(?:\s|$))`)

// text reads a whole result. A text within a field is never taken apart, since whoever wrote it could make up fields.
func (r *resultReader) text(text string) {
	text = unwrapped(strings.TrimSpace(text))
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if !jsontree.Deeper(text, toolcall.MaxDepth) && gjson.Valid(text) {
			r.json(r.inner.Parse(text))
			return
		}
		if converted, err := pyliteral.AsJSON(text); err == nil {
			r.json(r.inner.Parse(converted))
			return
		}
	}
	var document yaml.Node
	if startsYAML.MatchString(text) && !hidesText(text) && yaml.Unmarshal([]byte(text), &document) == nil {
		r.yaml(&document)
		return
	}
	r.visit(text)
}

var opening = regexp.MustCompile("^(?:<<+|```\\w*\n|<([\\w-]+)>)")

// unwrapped takes off the marks that frameworks put around a result to set it apart: <<…>>, a fence or a tag.
func unwrapped(text string) string {
	if text == "" || text[0] != '<' && text[0] != '`' {
		return text
	}
	mark := opening.FindStringSubmatch(text)
	if mark == nil {
		return text
	}
	closing := strings.Repeat(">", len(mark[0]))
	switch {
	case text[0] == '`':
		closing = "```"
	case mark[1] != "":
		closing = "</" + mark[1] + ">"
	}
	if inner, ok := strings.CutSuffix(text[len(mark[0]):], closing); ok {
		return strings.TrimSpace(inner)
	}
	return text
}

// hidesText reports whether YAML would stop reading before the end.
func hidesText(text string) bool {
	return strings.Contains(text, "\n---") || strings.Contains(text, "\n...")
}

func (r *resultReader) json(v jsontree.Value) {
	switch v.Kind() {
	case jsontree.Object:
		for member := range v.Items() {
			r.below(member.Key(), func() { r.json(member) })
		}
	case jsontree.Array:
		for item := range v.Items() {
			r.json(item)
		}
	case jsontree.String, jsontree.Int:
		r.visit(v.Text())
	default:
	}
}

// yaml follows no alias, so a small text stays small.
func (r *resultReader) yaml(n *yaml.Node) {
	for _, comment := range [...]string{n.HeadComment, n.LineComment, n.FootComment} {
		if comment != "" {
			r.visit(comment)
		}
	}
	switch n.Kind {
	case yaml.ScalarNode:
		r.visit(n.Value)
	case yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			key := *n.Content[i]
			r.below(key.Value, func() { r.yaml(n.Content[i+1]) })
			key.Value = "" // which leaves its comments
			r.yaml(&key)
		}
	default:
		for _, item := range n.Content {
			r.yaml(item)
		}
	}
}

func (r *resultReader) below(key string, read func()) {
	if len(r.keys) >= toolcall.MaxDepth {
		read()
		return
	}
	last := len(r.keys)
	r.keys = append(r.keys, key)
	if !isKeyName(key) {
		r.keys[last] = TheKey
		r.visit(key)
		r.keys[last] = anyKey
	}
	read()
	r.keys = r.keys[:last]
}

// isKeyName tells a key that a programmer chose from one that is data, and must stay out of policies and decisions.
func isKeyName(key string) bool {
	const longest = 40
	name := key
	if last := len(key) - 1; last > 0 && '0' <= key[last] && key[last] <= '9' {
		name = key[:last] // as in address2
	}
	isForeign := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) }
	return name != "" && len(key) <= longest && !strings.ContainsFunc(name, isForeign)
}

// isProse reports whether a text reads as words, and not as a name, an id or a time.
func isProse(text string) bool {
	const fewestWords = 3
	gaps := 0
	for i := 0; i < len(text) && gaps < fewestWords-1; i++ {
		if text[i] <= ' ' || text[i] >= utf8.RuneSelf {
			gaps++
		}
	}
	if gaps < fewestWords-1 {
		return false
	}
	words := 0
	for word := range wordsOf(text) {
		if first, _ := utf8.DecodeRuneInString(word); unicode.IsLetter(first) {
			words++
		}
		if words == fewestWords {
			return true
		}
	}
	return false
}
