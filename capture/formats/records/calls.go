// Package records reads formats that were written to record calls or decisions, one object for each.
package records

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// Calls is woulddeny's own call records.
var Calls = reader.Format{
	Name:      "calls",
	Aliases:   []string{"jsonl"},
	Title:     "call records",
	Recognise: isCalls,
	Read:      func(in *reader.Input, out *reader.Sink) error { return in.Records(out) },
}

// isCalls looks at the first few objects for a tool, or for a count of dropped calls.
func isCalls(head reader.Head) bool {
	const mostLines = 20
	if !head.IsJSON() {
		return false
	}
	if head.SpansLines() {
		first := strings.TrimLeft(head.Text, "[ \t\r\n")
		return strings.HasPrefix(first, "]") || startsRecord(first) // an empty list is no calls
	}
	lines := strings.SplitN(head.Text, "\n", mostLines+1)
	for _, line := range lines[:min(mostLines, len(lines))] {
		if startsRecord(line) {
			return true
		}
	}
	return false
}

func startsRecord(text string) bool {
	if _, ok := reader.Dropped(strings.TrimSpace(text)); ok {
		return true
	}
	object := gjson.Parse(text)
	hasTool := false
	object.ForEach(func(key, value gjson.Result) bool {
		hasTool = strings.EqualFold(key.Str, "tool") && value.Type == gjson.String
		return !hasTool
	})
	return hasTool && !wrapsAnotherFormat(object)
}

// wrapsAnotherFormat is true of a wrapper that happens to have a "tool" key.
func wrapsAnotherFormat(v gjson.Result) bool {
	if v.Get("arguments").Exists() {
		return false
	}
	return strings.Contains(v.Raw, `"jsonrpc"`) || reader.First(v, "messages", "request.messages").IsArray()
}
