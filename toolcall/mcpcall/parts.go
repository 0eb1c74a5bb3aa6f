package mcpcall

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// Parts are what a model can read of an answer. They are what is recorded, and so what is scanned and redacted.
// Images and audio are left out. Each value's Index is its place in the answer.
type Parts struct {
	// Texts are strings, except for an error's data.
	Texts []gjson.Result
	// Blobs are strings in base64, which [BlobText] reads.
	Blobs      []gjson.Result
	Structured []gjson.Result
	// deferred says that the real result comes later, through the Tasks extension.
	deferred bool
}

// PartsOf takes a response or a task, which both hold a result, an error or both. Where a key repeats, or is in another
// letter case, every value counts, since clients differ in which they take.
func PartsOf(holder gjson.Result) (p Parts) {
	eachMember(holder, func(key string, value gjson.Result) {
		switch key {
		case "result":
			p.addResult(value)
		case "error":
			p.addError(value)
		}
	})
	return p
}

// Content is what is recorded of a result.
func Content(result gjson.Result) toolcall.JSON {
	var p Parts
	p.addResult(result)
	return p.record()
}

func (p *Parts) addError(failure gjson.Result) {
	p.addText(failure)
	eachMember(failure, func(key string, value gjson.Result) {
		if key != "code" && value.Type != gjson.Null {
			p.Texts = append(p.Texts, value)
		}
	})
}

// addResult takes that of a tools/call, a resources/read or a prompts/get.
func (p *Parts) addResult(result gjson.Result) {
	eachMember(result, func(key string, value gjson.Result) {
		switch key {
		case "content", "contents", "messages":
			p.addBlocks(value)
		case "description":
			p.addText(value)
		case "structuredcontent", "toolresult": // the second is from before 2024-11-05
			p.Structured = append(p.Structured, value)
		case "task":
			p.deferred = true
		}
	})
}

// addBlocks takes a text, a link, a resource or a prompt's message, or a list of those.
func (p *Parts) addBlocks(blocks gjson.Result) {
	p.addText(blocks)
	if blocks.IsArray() {
		blocks.ForEach(func(_, block gjson.Result) bool {
			p.addBlocks(block)
			return true
		})
	}
	eachMember(blocks, func(key string, value gjson.Result) {
		switch key {
		case "text", "uri", "name", "title", "description":
			p.addText(value)
		case "resource", "content":
			p.addBlocks(value)
		case "blob":
			if kind, _, _ := strings.Cut(blocks.Get("mimeType").Str, "/"); kind != "image" && kind != "audio" {
				p.Blobs = append(p.Blobs, value)
			}
		}
	})
}

func (p *Parts) addText(value gjson.Result) {
	if value.Type == gjson.String {
		p.Texts = append(p.Texts, value)
	}
}

// eachMember gives the keys in lower case. It does nothing for a value that is no object.
func eachMember(object gjson.Result, visit func(key string, value gjson.Result)) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			visit(strings.ToLower(key.Str), value)
			return true
		})
	}
}

// BlobText reports false for a blob that holds no text.
func BlobText(blob gjson.Result) (string, bool) {
	data, err := base64.StdEncoding.DecodeString(blob.Str)
	return string(data), err == nil && utf8.Valid(data) && !strings.ContainsRune(string(data), 0)
}

// record is the texts, with the structured content beside them if there is any. It is empty, which means unknown, if
// a part cannot be read.
func (p Parts) record() toolcall.JSON {
	var texts []string
	for _, text := range p.Texts {
		texts = append(texts, text.Raw)
	}
	for _, blob := range p.Blobs {
		text, ok := BlobText(blob)
		if !ok {
			return ""
		}
		texts = append(texts, string(toolcall.Text(text)))
	}
	if len(p.Structured) > 0 {
		last := len(p.Structured) - 1
		for _, earlier := range p.Structured[:last] {
			texts = append(texts, earlier.Raw)
		}
		return toolcall.JSON(
			`{"content":[` + strings.Join(texts, ",") + `],"structuredContent":` + p.Structured[last].Raw + "}")
	}
	switch {
	case p.deferred && len(texts) == 0:
		return ""
	case len(texts) == 1:
		return toolcall.JSON(texts[0])
	}
	return toolcall.JSON("[" + strings.Join(texts, ",") + "]")
}
