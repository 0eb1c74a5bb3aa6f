package reader

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

// AsParsed gives an ordinary call as [toolcall.Parse] would give its record, at a fifth of the cost of writing and
// parsing that. It reports false for any other call, valid or not, which must then go the long way.
func AsParsed(call toolcall.Call) (_ toolcall.Call, ok bool) {
	if !hasOrdinaryFields(&call) {
		return call, false
	}
	arguments, argumentsOK := compact(call.Arguments)
	result, resultOK := compact(call.Result)
	call.Arguments, call.Result = arguments, result
	return call, argumentsOK && resultOK
}

// withPayloadsApart is [AsParsed] for a call that has other fields too. All but its payloads go the long way.
func withPayloadsApart(call toolcall.Call) (_ toolcall.Call, ok bool) {
	const standIn = "0"
	arguments, argumentsOK := compact(call.Arguments)
	result, resultOK := compact(call.Result)
	if !argumentsOK || !resultOK {
		return call, false
	}
	if arguments != Unknown {
		call.Arguments = standIn
	}
	if result != Unknown {
		call.Result = standIn
	}
	text, err := call.MarshalJSON()
	if err != nil || len(text)+len(arguments)+len(result) > mostBytes {
		return call, false
	}
	parsed, err := toolcall.Parse(string(text))
	// One of the other fields may have passed for a payload that the call lacks.
	ok = err == nil && parsed.Arguments == call.Arguments && parsed.Result == call.Result
	parsed.Arguments, parsed.Result = arguments, result
	return parsed, ok
}

// mostBytes keeps well clear of a record's limit. An escape takes up to six bytes for one.
const mostBytes = toolcall.MaxSize / 8

func hasOrdinaryFields(c *toolcall.Call) bool {
	const longestMillis, firstYear, lastYear = 1e12, 2000, 2100 // well within a record's limits

	if c.Protocol != nil || c.Live != nil || c.Extra != "" || c.Label != "" || c.CostUSD != nil {
		return false
	}
	size := len(c.Arguments) + len(c.Result)
	for _, text := range [...]string{c.ID, c.Session, c.Agent, c.Server, c.Principal, c.Tool, c.Cwd, c.UserRequest} {
		size += len(text)
		if !utf8.ValidString(text) {
			return false
		}
	}
	timeOK := c.Time.Location() == time.UTC &&
		(c.Time.IsZero() || c.Time.Year() >= firstYear && c.Time.Year() <= lastYear)
	durationOK := c.DurationMS == nil || *c.DurationMS >= 0 && *c.DurationMS <= longestMillis
	statusOK := c.Status == "" || c.Status == toolcall.StatusOK || c.Status == toolcall.StatusToolError
	return size <= mostBytes && timeOK && durationOK && statusOK && strings.TrimSpace(c.Tool) != ""
}

// compact is a value without the space between its parts. It reports false unless that is valid in a record.
func compact(value toolcall.JSON) (_ toolcall.JSON, ok bool) {
	text := string(value)
	switch {
	case text == "":
		return Unknown, true
	case jsontree.Deeper(text, toolcall.MaxDepth-1) || !utf8.ValidString(text) || !gjson.Valid(text):
		return value, false
	case text[0] == '"' && text[len(text)-1] == '"':
		return value, true
	}
	compacted := toolcall.JSON(pretty.UglyInPlace([]byte(text)))
	return compacted, compacted != "null"
}
