package reader

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/python/pyliteral"
	"github.com/woulddeny/woulddeny/toolcall"
)

// Unknown stands for arguments or a result that the traffic does not tell.
const Unknown toolcall.JSON = ""

// Arguments reads arguments as JSON, as JSON or a Python literal inside a string, or as raw text.
// What was redacted or cut short is unknown, since the missing part is what a rule would have found.
func Arguments(v gjson.Result) toolcall.JSON {
	switch {
	case v.Type == gjson.String:
		return argumentsInText(v.Str)
	case v.Type == gjson.Null || IsPartlyHidden(v.Raw):
		return Unknown
	}
	return toolcall.JSON(v.Raw)
}

// printedArguments matches how languages print named or positional values, and the start of JSON.
// A shell's "{ ls; }" and "[ -f a ]" are not among them.
var printedArguments = regexp.MustCompile(
	`^(?:\{\s*(?:["'\\]|\w+\s*[:=]|\.\.\.|$)|\[\s*[{"']|"\{|\(\s*(?:['{]|\(\),)|\[object Object\]$|map\[\w+:)`)

func argumentsInText(text string) toolcall.JSON {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "" || trimmed == "null" || trimmed == "None" || trimmed == "undefined" || isHidden(trimmed):
		return Unknown
	case hasAnyPrefix(trimmed, `{`, `[`, `"`) && IsJSON(trimmed):
		return Arguments(gjson.Parse(trimmed))
	case printedArguments.MatchString(trimmed):
		if converted, err := pyliteral.AsJSON(trimmed); err == nil && converted[0] == '{' {
			return Arguments(gjson.Parse(converted))
		}
		return Unknown // cut short, or without names that a rule could find
	case pyliteral.IsKeywordList(trimmed):
		return Unknown // it may be printed arguments or a line of code, and a rule reads the two differently
	}
	if raw := toolcall.Text(text); !IsPartlyHidden(string(raw)) {
		return raw
	}
	return Unknown
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// Result keeps a result as it is, but for a list of text blocks, which becomes its text.
// What was redacted or cut short is unknown.
func Result(v gjson.Result) toolcall.JSON {
	if v.Type == gjson.Null || knownResult(toolcall.JSON(v.Raw)) == Unknown {
		return Unknown
	}
	if !v.IsArray() {
		return toolcall.JSON(v.Raw)
	}
	blocks := v.Array()
	if len(blocks) == 0 {
		return toolcall.JSON(v.Raw)
	}
	var texts []string
	for _, block := range blocks {
		if !strings.HasSuffix(block.Get("type").Str, "text") {
			return toolcall.JSON(v.Raw)
		}
		texts = append(texts, block.Get("text").Str)
	}
	return toolcall.Text(strings.Join(texts, "\n"))
}
