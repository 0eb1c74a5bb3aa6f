package traces

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// Spans is a flat list of spans with plain attributes, as Strands Evals and many exporters write them.
var Spans = reader.Format{
	Name:      "spans",
	Title:     "a list of spans",
	Recognise: startsWithSpan,
	Read:      readPhoenix,
	Remedies:  otlpRemedies,
}

func startsWithSpan(head reader.Head) bool {
	if !head.StartsAsJSON() {
		return false
	}
	first := gjson.Parse(strings.TrimSpace(head.Text))
	if list := reader.First(first, "spans", "data"); list.IsArray() {
		first = list
	}
	if first.IsArray() {
		first = first.Get("0")
	}
	return reader.First(first, "trace_id", "traceId").Exists() && reader.First(first, "span_id", "spanId").Exists() &&
		first.Get("attributes").Exists()
}
