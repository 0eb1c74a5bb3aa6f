package traces

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
)

// MLflow is traces as Trace.to_json writes them, in the schemas of MLflow 2 and 3.
var MLflow = reader.Format{
	Name:      "mlflow",
	Title:     "MLflow traces",
	Recognise: reader.JSONWith(`"mlflow\.(spanType|traceRequestId|trace_schema\.version)"\s*:`),
	Read:      readMLflow,
	Remedies:  reader.Remedies{Session: "set mlflow.trace.session in the trace's metadata"},
}

var errNoSpans = errors.New("it is not a trace with its spans; write each trace with to_json()")

func readMLflow(in *reader.Input, out *reader.Sink) error {
	// The session and the user lie in the first piece of a trace that is read in pieces.
	var metadata gjson.Result
	return readSpanDocuments(in, out, func(d reader.Document, add func(*span)) {
		trace := d.Result
		if column := trace.Get("trace"); column.Exists() { // a row of search_traces
			trace = reader.Unquoted(column)
		}
		if info := trace.Get("info"); info.Exists() || !d.Continued {
			metadata = reader.First(info, "trace_metadata", "request_metadata")
		}
		spans := reader.First(trace, "data.spans", "spans")
		if !spans.IsArray() {
			out.Reject(d.Line, errNoSpans)
			return
		}
		session, user := metadata.Get(`mlflow\.trace\.session`), metadata.Get(`mlflow\.trace\.user`)
		addPlainSpans(d.Line, spans, out, func(s *span) {
			s.setDefault("gen_ai.conversation.id", session)
			s.setDefault("enduser.id", user)
			add(s)
		})
	})
}

// mlflowSpan decodes the attributes of MLflow's spans, each of which is JSON inside a string.
func mlflowSpan(s *span) {
	if !s.has("mlflow.spanType") {
		return
	}
	for name, value := range s.attributes {
		isContent := name == "mlflow.spanInputs" || name == "mlflow.spanOutputs"
		isEncoded := isContent || strings.HasPrefix(value.Str, `"`)
		if isEncoded && value.Type == gjson.String && reader.IsJSON(value.Str) {
			s.attributes[name] = gjson.Parse(value.Str)
		}
	}
	switch s.get("mlflow.spanType").Str {
	case "AGENT":
		s.known = agentSpan
		s.setDefault("agent.name", stringValue(s.name))
	case "LLM", "CHAT_MODEL":
		s.known = agentSpan
		s.setDefault("gen_ai.output.messages", s.get("mlflow.spanOutputs"))
	}
}
