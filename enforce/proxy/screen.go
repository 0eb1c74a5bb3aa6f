package proxy

import (
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

const (
	withheld   = "Result withheld"
	incomplete = "OUTPUT_REDACTION_INCOMPLETE"
)

var errIncomplete = errors.New("a value outlives its redaction")

// screen gives what the client gets in place of an ended call's response, or "" for the response itself.
func (c *call) screen(response gjson.Result) string {
	redacted, why := c.screened(response)
	if why != "" {
		return c.refusal(withheld, why)
	}
	return redacted
}

// screened takes a response or a task, which both hold a result or an error. It gives the holder redacted,
// or why the result is withheld, or neither.
func (c *call) screened(holder gjson.Result) (redacted, why string) {
	redaction, why := c.decision.Screening()
	if redaction == nil {
		return "", why
	}
	redacted, err := redactHolder(redaction, holder.Raw)
	if err != nil {
		return "", incomplete
	}
	return redacted, ""
}

// redactHolder redacts what a model can read, and leaves every other byte as it came.
func redactHolder(redact engine.Redaction, holder string) (string, error) {
	parts := mcpcall.PartsOf(gjson.Parse(holder))
	values := slices.Concat(parts.Texts, parts.Structured, parts.Blobs)
	slices.SortFunc(values, func(a, b gjson.Result) int { return cmp.Compare(a.Index, b.Index) })
	isBlob := map[int]bool{}
	for _, blob := range parts.Blobs {
		isBlob[blob.Index] = true
	}
	var out strings.Builder
	done := 0
	for _, value := range values {
		var redacted string
		var err error
		if isBlob[value.Index] {
			redacted, err = redactBlob(redact, value)
		} else {
			redacted, err = redactJSON(redact, value.Raw, 0)
		}
		if err != nil {
			return "", err
		}
		out.WriteString(holder[done:value.Index] + redacted)
		done = value.Index + len(value.Raw)
	}
	return out.String() + holder[done:], nil
}

func redactBlob(redact engine.Redaction, blob gjson.Result) (string, error) {
	text, isText := mcpcall.BlobText(blob)
	if !isText {
		return "", errIncomplete
	}
	redacted, err := redactText(redact, text, 0)
	return `"` + base64.StdEncoding.EncodeToString([]byte(redacted)) + `"`, err
}

// redactJSON redacts strings, keys and numbers alike, since in a value's JSON text they are all text.
// depth counts the strings that this JSON is inside.
func redactJSON(redact engine.Redaction, raw string, depth int) (string, error) {
	tokens := jsontext.NewDecoder(strings.NewReader(raw),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out strings.Builder
	done := 0
	for {
		kind := tokens.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := tokens.ReadToken(); errors.Is(err, io.EOF) {
				return out.String() + raw[done:], nil
			} else if err != nil {
				return "", err
			}
			continue
		}
		token, err := tokens.ReadValue()
		if err != nil {
			return "", err
		}
		end := int(tokens.InputOffset())
		start := end - len(token)
		text := raw[start:end]
		if kind == '"' {
			text = jsontree.Parse(text).Text()
		}
		redacted, err := redactText(redact, text, depth)
		if err != nil {
			return "", err
		}
		if redacted != text {
			out.WriteString(raw[done:start] + string(toolcall.Text(redacted)))
			done = end
		}
	}
}

// escapes are those of JSON and of Python that stand for one character.
var escapes = regexp.MustCompile(`\\+(?:[nrtbf/]|u[0-9a-fA-F]{4})`)

// redactText looks inside a text that is JSON, as the twin of structuredContent is. There an escape can hide a value
// from a pattern: "\n523-44-1987" has no word boundary before its 5.
func redactText(redact engine.Redaction, text string, depth int) (_ string, err error) {
	const deepest = 8 // each level doubles the backslashes, so real data is never close
	holdsJSON := strings.IndexAny(strings.TrimSpace(text), `{["`) == 0 &&
		!jsontree.Deeper(text, toolcall.MaxDepth) && gjson.Valid(text)
	if holdsJSON && depth < deepest {
		text, err = redactJSON(redact, text, depth+1)
		if err != nil {
			return "", err
		}
	}
	text, err = redact(text)
	if err != nil || !strings.Contains(text, `\`) {
		return text, err
	}
	// A twin in another notation, or amid prose, cannot be rewritten with certainty.
	plain := escapes.ReplaceAllStringFunc(text, func(escape string) string {
		return gjson.Parse(`"\` + strings.TrimLeft(escape, `\`) + `"`).Str
	})
	if again, err := redact(plain); err != nil || again != plain {
		return "", errIncomplete
	}
	return text, nil
}

// withMember gives an object with the value of one of its keys replaced.
func withMember(object gjson.Result, key, value string) gjson.Result {
	object = gjson.Parse(object.Raw) // so that indexes count from its start
	old := mcpwire.Member(object, key)
	return gjson.Parse(object.Raw[:old.Index] + value + object.Raw[old.Index+len(old.Raw):])
}
