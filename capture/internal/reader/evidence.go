package reader

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/python/pyliteral"
	"github.com/woulddeny/woulddeny/toolcall"
)

// keepKnown unwraps a call's arguments, and makes unknown what was redacted or cut short.
func keepKnown(call *toolcall.Call) {
	call.Arguments, call.Result = knownArguments(call), knownResult(call.Result)
}

// knownArguments is what a rule may take a call's logged arguments for.
func knownArguments(call *toolcall.Call) toolcall.JSON {
	// Frameworks wrap each other, but not without end, and each layer is scanned again.
	const mostWrappers = 4
	arguments := Arguments(gjson.Parse(string(call.Arguments)))
	if call.Protocol != nil {
		return arguments // what went over MCP's wire is the tool's own, whatever its keys are
	}
	for range mostWrappers {
		inner, wrapped := unwrap(call.Tool, arguments)
		if !wrapped {
			return arguments
		}
		arguments = Arguments(inner)
	}
	return Unknown
}

// knownResult is the logged result, unless some of it is missing.
func knownResult(logged toolcall.JSON) toolcall.JSON {
	raw := string(logged)
	if IsPartlyHidden(raw) {
		return Unknown
	}
	if !strings.HasPrefix(raw, `"`) {
		return logged
	}
	if isHidden(strings.TrimSuffix(raw[1:len(raw)-1], `\n`)) || mayBeCut(raw) && isCut(gjson.Parse(raw).Str) {
		return Unknown
	}
	return logged
}

// mayBeCut spares most strings the parsing: they open no list or object, or close all that they open.
func mayBeCut(quoted string) bool {
	if !hasAnyPrefix(quoted, `"{`, `"[`, `"\"{`, `"\"[`) {
		return false
	}
	return strings.Count(quoted, "{") != strings.Count(quoted, "}") ||
		strings.Count(quoted, "[") != strings.Count(quoted, "]")
}

var lineOfJSON = regexp.MustCompile(`(?:\n[^\n]*[,\[{]|\n)$`)

// isCut reports whether a text is JSON, or a Python literal, that is sound as far as it goes and then stops.
// That is all the trace that a limit on an attribute's length leaves.
func isCut(text string) bool {
	// A tool that shows a file's first lines has given its whole result. Limits are round numbers.
	length := utf8.RuneCountInString(text)
	if length%16 != 0 && length%50 != 0 && lineOfJSON.MatchString(text) {
		return false
	}
	text = strings.TrimSuffix(strings.TrimSuffix(text, "..."), "…")
	text = strings.TrimSuffix(text, "\uFFFD") // a limit in bytes can split a character
	values := jsontext.NewDecoder(strings.NewReader(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var err error
	for err == nil {
		err = values.SkipValue()
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		_, err = pyliteral.AsJSON(text)
	}
	return errors.Is(err, io.ErrUnexpectedEOF)
}
