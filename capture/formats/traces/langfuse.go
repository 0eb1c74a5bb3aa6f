package traces

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// Langfuse is traces and observations from the API, the UI or a blob export.
var Langfuse = reader.Format{
	Name:  "langfuse",
	Title: "a Langfuse export",
	Recognise: reader.JSONWith(
		`"(parentObservationId|parent_observation_id|observations)"\s*:`,
		`"type"\s*:\s*"(TOOL|SPAN|GENERATION)"`,
		`^\s*\{\s*"data"\s*:\s*\[\s*\]\s*,\s*"meta"\s*:`, // an empty last page
	),
	Read: readLangfuse,
	Remedies: reader.Remedies{
		Arguments: "leave capture_input on and masking off",
		Session:   "set session_id on the trace",
	},
}

func readLangfuse(in *reader.Input, out *reader.Sink) error {
	return readSpanDocuments(in, out, func(d reader.Document, add func(*span)) {
		var page record.Page
		langfuseSpans(d.Line, d.Result, func(s *span) {
			if page.Oldest.IsZero() || s.start.Before(page.Oldest) {
				page.Oldest = s.start
			}
			if s.start.After(page.Newest) {
				page.Newest = s.start
			}
			add(s)
		})
		if meta := d.Get("meta"); meta.IsObject() {
			page.Number = meta.Get("page").Int()
			page.Pages = reader.First(meta, "totalPages", "total_pages").Int()
			page.Items = reader.First(meta, "totalItems", "total_items").Int()
			page.HasNext = reader.First(meta, "cursor", "nextCursor").Exists()
			if page.Pages == 1 {
				page.Number = max(page.Number, 1)
			}
			// Without a cursor, a page that has a number ends no export that goes by cursors.
			if page.Pages > 0 || page.Number == 0 {
				out.Source.Pages = append(out.Source.Pages, page)
			}
		}
	})
}

func langfuseSpans(line int64, export gjson.Result, add func(*span)) {
	reader.Walk(export, func(v gjson.Result) bool {
		if trace := reader.First(v, "traceId", "trace_id"); trace.Exists() && v.Get("type").Exists() {
			add(observation(line, trace.Str, v))
			return true
		}
		// A trace becomes a span that only names the session.
		session := reader.First(v, "sessionId", "session_id")
		if !session.Exists() || !v.Get("id").Exists() {
			return false
		}
		add(&span{trace: v.Get("id").Str, attributes: map[string]gjson.Result{"session.id": session}})
		langfuseSpans(line, v.Get("observations"), add)
		return true
	})
}

var langfuseToolPaths = []string{"tool_name", "toolName", `gen_ai\.tool\.name`, `attributes\.gen_ai\.tool\.name`}

var langfuseCostPaths = []string{
	"costDetails.total", "cost_details.total", "totalCost", "total_cost", "calculatedTotalCost",
}

func observation(line int64, trace string, v gjson.Result) *span {
	metadata := reader.Unquoted(v.Get("metadata"))
	s := &span{
		line:       line,
		trace:      trace,
		id:         v.Get("id").Str,
		parent:     reader.First(v, "parentObservationId", "parent_observation_id").Str,
		name:       v.Get("name").Str,
		start:      reader.Time(reader.First(v, "startTime", "start_time")),
		end:        reader.Time(reader.First(v, "endTime", "end_time")),
		failed:     v.Get("level").Str == "ERROR",
		attributes: reader.Unquoted(metadata.Get("attributes")).Map(),
	}
	input := reader.Unquoted(v.Get("input"))
	// LangSmith's instrumentation wraps the arguments.
	mayWrap := s.has("langsmith.span.kind") || !s.has("gen_ai.tool.name")
	if wrapped := input.Map(); mayWrap && len(wrapped) == 1 && wrapped["input"].IsObject() {
		input = wrapped["input"]
	}
	if input.Type != gjson.Null {
		s.attributes["input.value"] = input
	}
	s.setDefault("output.value", v.Get("output"))
	s.setDefault("session.id", reader.First(v, "sessionId", "session_id"))
	s.setDefault("langfuse.observation.metadata.thread_id", metadata.Get("thread_id"))
	s.setDefault("tool.name", reader.First(metadata, langfuseToolPaths...))
	switch strings.ToUpper(v.Get("type").Str) {
	case "TOOL":
		s.isTool = true
	case "SPAN":
		s.isTool = s.has("tool.name") && s.kind() == ""
		if s.kind() == "" && !s.isTool {
			langChainRun(s, metadata)
		}
	case "AGENT":
		s.setDefault("agent.name", v.Get("name"))
		s.attributes["gen_ai.operation.name"] = gjson.Parse(`"invoke_agent"`)
	case "GENERATION":
		s.attributes[langfuseUsage] = reader.First(v, "usageDetails", "usage_details", "usage")
		s.setDefault(langfuseModel, reader.First(v, "model", "providedModelName", "provided_model_name"))
		s.setDefault("gen_ai.usage.cost", reader.First(v, langfuseCostPaths...))
		s.setDefault("gen_ai.output.messages", v.Get("output"))
		s.attributes["gen_ai.operation.name"] = gjson.Parse(`"chat"`)
	}
	return s
}
