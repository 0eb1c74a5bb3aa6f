package intake

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// readLangfuse reads traces and observations, from the API, the UI or a blob export, as spans.
func readLangfuse(in *input, out *sink) error {
	return readSpans(in, out, func(add func(*span)) error {
		return in.documents(out, func(d document) error {
			var visit func(v gjson.Result) bool
			visit = func(v gjson.Result) bool {
				if trace := first(v, "traceId", "trace_id"); trace.Exists() && v.Get("type").Exists() {
					add(observation(d.line, trace.Str, v))
					return true
				}
				session := first(v, "sessionId", "session_id")
				if !session.Exists() || !v.Get("id").Exists() {
					return false
				}
				add(&span{trace: v.Get("id").Str, attributes: map[string]gjson.Result{"session.id": session}})
				walk(v.Get("observations"), visit)
				return true
			}
			if pages := d.Get("meta.totalPages").Int(); pages > 1 {
				out.Note = fmt.Sprintf("it comes from an export of %d pages; make sure that all of them are read", pages)
			}
			walk(d.Result, visit)
			return out.ctx.Err()
		})
	})
}

// unquoted reads JSON that an export has put inside a string.
func unquoted(v gjson.Result) gjson.Result {
	if v.Type == gjson.String && strings.HasPrefix(v.Str, "{") && checkJSON(v.Str) == nil {
		return gjson.Parse(v.Str)
	}
	return v
}

func observation(line int64, trace string, v gjson.Result) *span {
	kind, metadata := strings.ToUpper(v.Get("type").Str), unquoted(v.Get("metadata"))
	s := &span{
		line: line, trace: trace, id: v.Get("id").Str, parent: first(v, "parentObservationId", "parent_observation_id").Str, name: v.Get("name").Str,
		start: timeOf(first(v, "startTime", "start_time")), end: timeOf(first(v, "endTime", "end_time")),
		failed: v.Get("level").Str == "ERROR", isTool: kind == "TOOL", attributes: unquoted(metadata.Get("attributes")).Map(),
	}
	fill := func(name string, value gjson.Result) {
		if s.attributes[name].Type == gjson.Null {
			s.attributes[name] = value
		}
	}
	input := unquoted(v.Get("input"))
	// LangSmith's instrumentation wraps the arguments.
	if wrapped := input.Map(); len(wrapped) == 1 && wrapped["input"].IsObject() {
		input = wrapped["input"]
	}
	if input.Type != gjson.Null {
		s.attributes["input.value"] = input
	}
	fill("output.value", v.Get("output"))
	fill("session.id", first(v, "sessionId", "session_id"))
	fill("tool.name", first(metadata, "tool_name", "toolName", `gen_ai\.tool\.name`, `attributes\.gen_ai\.tool\.name`))
	if kind == "AGENT" {
		fill("agent.name", v.Get("name"))
	}
	if kind == "AGENT" || kind == "GENERATION" {
		s.attributes["gen_ai.operation.name"] = gjson.Parse(`"chat"`)
	}
	s.isTool = s.isTool || kind == "SPAN" && s.attributes["tool.name"].Exists()
	return s
}
