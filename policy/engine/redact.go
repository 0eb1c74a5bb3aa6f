package engine

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Redaction rewrites one string of a result.
type Redaction func(text string) (string, error)

// ErrIncomplete says that a value outlives its redaction. Its text is the reason code.
var ErrIncomplete = errors.New("OUTPUT_REDACTION_INCOMPLETE")

// JSON leaves every byte as it is that needs no redaction.
func (redact Redaction) JSON(raw string) (string, error) {
	return redactJSON(redact, raw, 0)
}

// Text also looks inside a text that is JSON.
func (redact Redaction) Text(text string) (string, error) {
	return redactText(redact, text, 0)
}

// redactJSON redacts strings, keys and numbers alike, since in a value's JSON text they are all text.
// depth counts the strings that this JSON is inside.
func redactJSON(redact Redaction, raw string, depth int) (string, error) {
	tokens := jsontext.NewDecoder(strings.NewReader(raw),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var out strings.Builder
	done, keys := 0, map[string]int{}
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
			// Two keys that become alike would lose one's value.
			if holder, count := tokens.StackIndex(tokens.StackDepth()); holder == '{' && count%2 == 1 {
				keys[redacted]++
				if keys[redacted] > 1 {
					redacted += " " + strconv.Itoa(keys[redacted])
				}
			}
			out.WriteString(raw[done:start] + string(toolcall.Text(redacted)))
			done = end
		}
	}
}

// escapes are those of JSON and of Python that stand for one character.
var escapes = regexp.MustCompile(`\\+(?:[nrtbf/]|u[0-9a-fA-F]{4})`)

// Unescaped is a text with its escapes read, however many backslashes they have.
func Unescaped(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		return gjson.Parse(`"\` + strings.TrimLeft(escape, `\`) + `"`).Str
	})
}

// redactText looks inside a text that is JSON, as the twin of structuredContent is. There an escape can hide a value
// from a pattern: "\n523-44-1987" has no word boundary before its 5.
func redactText(redact Redaction, text string, depth int) (_ string, err error) {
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
	plain := Unescaped(text)
	if again, err := redact(plain); err != nil || again != plain {
		return "", ErrIncomplete
	}
	return text, nil
}
