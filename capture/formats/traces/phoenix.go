package traces

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

var (
	hasSpanContext = reader.JSONWith(`"context"\s*:\s*\{\s*"(trace|span)_id"`, `"context\.span_id"\s*:`)
	hasSpanFields  = reader.JSONWith(`"(span_kind|parent_id)"\s*:`)
	hasSpanPage    = reader.JSONWith(
		`"key"\s*:\s*"openinference\.span\.kind"`,
		`^\s*\{\s*"data"\s*:\s*\[\s*\]\s*,\s*"next_cursor"\s*:\s*null\s*\}\s*$`,
	)
)

// Phoenix is spans from Phoenix's API or its data frames. OpenTelemetry's console exporter for Python has their shape.
var Phoenix = reader.Format{
	Name:  "phoenix",
	Title: "Phoenix spans",
	Recognise: func(head reader.Head) bool {
		return hasSpanContext(head) && hasSpanFields(head) || hasSpanPage(head)
	},
	Read: readPhoenix,
	Remedies: reader.Remedies{
		Arguments: "leave OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS off",
		Session:   "set session.id, as using_session does",
	},
}

var errNoSpan = errors.New("it is not a span with an id; export spans as JSON, one object for each")

func readPhoenix(in *reader.Input, out *reader.Sink) error {
	return readSpanDocuments(in, out, func(d reader.Document, add func(*span)) {
		spans := reader.First(d.Result, "data", "spans")
		if !spans.IsArray() {
			addPlainSpans(d.Line, d.Result, out, add)
			return
		}
		if cursor := d.Get("next_cursor"); cursor.Exists() {
			out.Source.Pages = append(out.Source.Pages, record.Page{HasNext: cursor.Str != ""})
		} else if d.Continued && d.Get("data").Exists() {
			out.Doubt("a page is too large to tell whether another follows it; export with a smaller limit")
		}
		session := d.Get("session_id")
		addPlainSpans(d.Line, spans, out, func(s *span) {
			s.setDefault("gen_ai.session.id", session)
			add(s)
		})
	})
}

// addPlainSpans takes one span or a list of them.
func addPlainSpans(line int64, spans gjson.Result, out *reader.Sink, add func(*span)) {
	for _, v := range spans.Array() {
		s := plainSpan(v)
		s.line = line
		if s.id == "" {
			out.Reject(line, errNoSpan)
			continue
		}
		add(s)
	}
}

// plainSpan reads a span whose attributes are plain JSON: an object, flat or nested, or columns of their own.
func plainSpan(v gjson.Result) *span {
	s := &span{attributes: map[string]gjson.Result{}}
	v.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "context":
			s.trace, s.id = plainID(value.Get("trace_id")), plainID(value.Get("span_id"))
			s.traceState = value.Get("trace_state").Str
		case "trace_id", "traceId", "context.trace_id":
			s.trace = plainID(value)
		case "span_id", "spanId", "context.span_id":
			s.id = plainID(value)
		case "parent_id", "parent_span_id", "parentSpanId":
			s.parent = plainID(value)
		case "trace_state":
			s.traceState = value.Str
		case "name":
			s.name = value.Str
		case "kind":
			s.isServer = strings.HasSuffix(value.Str, "SERVER")
		case "span_kind":
			s.setDefault("openinference.span.kind", value)
		case "start_time", "start_time_unix_nano", "startTimeUnixNano":
			s.start = reader.Time(value)
		case "end_time", "end_time_unix_nano", "endTimeUnixNano":
			s.end = reader.Time(value)
		case "status", "status_code":
			if value.IsObject() {
				value = reader.First(value, "code", "status_code")
			}
			s.failed = s.failed || value.Raw == errorStatus || strings.HasSuffix(strings.ToUpper(value.Str), "ERROR")
		case "attributes":
			if value.IsArray() {
				s.setTagged(jsontree.Parse(value.Raw))
			} else {
				s.setNested("", reader.Unquoted(value))
			}
		case "body":
			s.addLogRecord(value)
		case "events", "span_events":
			for _, event := range value.Array() {
				s.addLogRecord(event.Get("body"))
				if name := reader.First(event, "name", "event_name").Str; strings.HasPrefix(name, "gen_ai.") {
					s.addEvent(name, plainSpan(event))
				}
			}
		default:
			if name, ok := strings.CutPrefix(key.Str, "attributes."); ok {
				s.setNested(name, value)
			}
		}
		return true
	})
	return s
}

// plainID spells an id as OTLP does, so that a span is the same span in both.
func plainID(v gjson.Result) string { return hexID(strings.TrimPrefix(reader.Text(v), "0x")) }

// No attribute that is read has more parts to its name.
const maxNameParts = 10

// setNested sets an attribute and those inside it, which get their names joined with dots.
func (s *span) setNested(name string, value gjson.Result) {
	if value.Type != gjson.Null {
		s.attributes[name] = value
	}
	isMessages := value.IsArray() && hasAnyPrefix(name, []string{"llm.output_messages", "llm.input_messages"})
	isContent := slices.Contains(argumentsAttributes, name) || slices.Contains(resultAttributes, name)
	if !value.IsObject() && !isMessages || isContent || strings.Count(name, ".") >= maxNameParts {
		return
	}
	value.ForEach(func(key, inner gjson.Result) bool {
		part := key.Str
		if isMessages {
			part = strconv.Itoa(int(key.Num))
		}
		if part != "" {
			s.setNested(strings.TrimPrefix(name+"."+part, "."), inner)
		}
		return true
	})
}
