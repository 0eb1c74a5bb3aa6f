package proxy

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/enforce/decide"
	"github.com/woulddeny/woulddeny/internal/mcp/mcpwire"
	"github.com/woulddeny/woulddeny/policy/engine"
	"github.com/woulddeny/woulddeny/toolcall/mcpcall"
)

// screen gives what the client gets in place of an ended call's response, or "" for the response itself.
func (c *call) screen(response gjson.Result) string {
	redacted, why := c.screened(response)
	if why != "" {
		return c.refusal(decide.Withheld, why)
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
		return "", engine.ErrIncomplete.Error()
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
			redacted, err = redact.JSON(value.Raw)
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
		return "", engine.ErrIncomplete
	}
	redacted, err := redact.Text(text)
	return `"` + base64.StdEncoding.EncodeToString([]byte(redacted)) + `"`, err
}

// withMember gives an object with the value of one of its keys replaced.
func withMember(object gjson.Result, key, value string) gjson.Result {
	object = gjson.Parse(object.Raw) // so that indexes count from its start
	old := mcpwire.Member(object, key)
	return gjson.Parse(object.Raw[:old.Index] + value + object.Raw[old.Index+len(old.Raw):])
}
