package traces

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/toolcall"
)

// OTLP is OTLP JSON in its real spellings, which the collector's strict reader refuses:
// Tempo's old names, snake_case, ids in base64, and wrappers around it all.
var OTLP = reader.Format{
	Name:    "otlp",
	Aliases: []string{"otel"},
	Title:   "OpenTelemetry JSON",
	Recognise: reader.JSONWith( // apart, since a pattern is quick only if it starts with a word
		`"resource(Spans|_spans)"\s*:`, `"scopeSpans"\s*:`, `"instrumentationLibrarySpans"\s*:`),
	Read:     readOTLP,
	Remedies: otlpRemedies,
}

var otlpRemedies = reader.Remedies{
	Arguments: "turn content capture on: OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, " +
		"or capture_content in AG2, ENABLE_SENSITIVE_DATA in Microsoft Agent Framework, " +
		"ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS in ADK, include_content in Pydantic AI, recordInputs in the AI SDK, " +
		"TRACELOOP_TRACE_CONTENT in OpenLLMetry, ENABLE_BETA_TRACING_DETAILED in Claude Code",
	Session: "set gen_ai.conversation.id",
}

var scopeKeys = []string{"scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"}

// OTLP's JSON has these as numbers or as names.
const (
	serverKind  = "2"
	errorStatus = "2"
)

func readOTLP(in *reader.Input, out *reader.Sink) error {
	return readForest(in, out, func(f *forest) error {
		encode := f.encode
		return reader.PrepareDocuments(in, out, func(d reader.Document) *parsedBatch {
			read := &parsedBatch{encode: encode, isFile: true}
			otlpSpans(d, read.add)
			return read
		}, func(_ reader.Document, read *parsedBatch) error {
			f.plant(read)
			return out.Err()
		})
	})
}

// A span's attributes lie eight levels deep. An index of the document spares a pass over them for each level.
var indexes = sync.Pool{New: func() any { return newIndex() }}

func newIndex() *jsontree.Doc { return &jsontree.Doc{KeepRepeatedKeys: true} }

// otlpSpans finds the spans of a document, under any wrapper.
func otlpSpans(d reader.Document, add func(*span)) {
	index := indexes.Get().(*jsontree.Doc)
	defer indexes.Put(index)
	findScopes(index.Parse(d.Raw), 0, func(scope jsontree.Value) {
		spans, _ := scope.Get("spans")
		for v := range listed(spans) {
			s := otlpSpan(v)
			s.line = d.Line
			add(s)
		}
	})
}

// findScopes goes through wrappers as [reader.Walk] does.
func findScopes(v jsontree.Value, depth int, each func(scope jsontree.Value)) {
	if depth > reader.MaxWrapperDepth {
		return
	}
	if v.Kind() == jsontree.String {
		if inner := reader.Unquoted(gjson.Parse(v.Raw())); inner.IsObject() {
			v = newIndex().Parse(inner.Raw)
		}
	}
	for _, key := range scopeKeys {
		if scopes, ok := v.Get(key); ok && scopes.Kind() != jsontree.Null && scopes.Raw() != `""` {
			for scope := range listed(scopes) {
				each(scope)
			}
			return
		}
	}
	for item := range v.Items() {
		findScopes(item, depth+1, each)
	}
}

// listed gives the items of a list. Any other value stands for a list of one, and null or none for an empty list.
func listed(v jsontree.Value) iter.Seq[jsontree.Value] {
	return func(yield func(jsontree.Value) bool) {
		switch {
		case v == jsontree.Value{} || v.Kind() == jsontree.Null:
		case v.Kind() == jsontree.Array:
			v.Items()(yield)
		default:
			yield(v)
		}
	}
}

func otlpSpan(v jsontree.Value) *span {
	s := &span{attributes: map[string]gjson.Result{}}
	if v.Kind() != jsontree.Object {
		return s
	}
	for field := range v.Items() {
		value := gjson.Parse(field.Raw())
		switch fieldName(field.Key()) {
		case "traceid":
			s.trace = hexID(value.Str)
		case "spanid":
			s.id = hexID(value.Str)
		case "parentspanid":
			s.parent = hexID(value.Str)
		case "name":
			s.name = value.Str
		case "kind":
			s.isServer = value.Raw == serverKind || strings.HasSuffix(value.Str, "SERVER")
		case "starttimeunixnano":
			s.start = reader.Time(value)
		case "endtimeunixnano":
			s.end = reader.Time(value)
		case "status":
			s.failed = value.Get("code").Raw == errorStatus || strings.HasSuffix(value.Get("code").Str, "ERROR")
		case "attributes":
			s.setTagged(field)
		case "events":
			s.addTaggedEvents(field)
		case "tracestate":
			s.traceState = value.Str
		case "droppedattributescount":
			s.lostAttributes = value.Int() > 0
		}
	}
	return s
}

func (s *span) addTaggedEvents(events jsontree.Value) {
	for v := range listed(events) {
		name, hasName := v.Get("name")
		if attributes, ok := v.Get("attributes"); ok && hasName && strings.HasPrefix(name.Raw(), `"gen_ai.`) {
			event := &span{attributes: map[string]gjson.Result{}}
			event.setTagged(attributes)
			s.addEvent(name.Text(), event)
		}
	}
}

// fieldName evens out camelCase and snake_case.
func fieldName(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

// setTagged sets the attributes in OTLP's list of keys and tagged values.
func (s *span) setTagged(pairs jsontree.Value) {
	for pair := range listed(pairs) {
		key, value := taggedPair(pair)
		s.attributes[key] = gjson.Parse(value)
	}
}

// taggedPair gives a key, and its value as plain JSON.
func taggedPair(pair jsontree.Value) (key, value string) {
	if name, ok := pair.Get("key"); ok {
		key = gjson.Parse(name.Raw()).Str
	}
	tagged, ok := pair.Get("value")
	if !ok {
		return key, "null"
	}
	return key, anyValue(tagged)
}

// hexID spells an id in hex, as the protobuf reader does. Protobuf's own JSON has base64.
func hexID(id string) string {
	if strings.HasSuffix(id, "=") {
		if raw, err := base64.StdEncoding.DecodeString(id); err == nil {
			return hex.EncodeToString(raw)
		}
	}
	return strings.ToLower(id)
}

// anyValue turns OTLP's tagged value into plain JSON.
func anyValue(v jsontree.Value) string {
	if v.Kind() != jsontree.Object {
		return v.Raw() // it has no tag
	}
	for tagged := range v.Items() {
		if tagged.Kind() != jsontree.Null { // Phoenix writes the tags that are not set, too
			return untagged(tagged.Key(), tagged)
		}
	}
	return "null"
}

func untagged(tag string, value jsontree.Value) string {
	if tag == "stringValue" {
		return value.Raw()
	}
	var items []string
	values, _ := value.Get("values")
	switch kind := strings.ToLower(tag); {
	case strings.HasPrefix(kind, "array"):
		for item := range listed(values) {
			items = append(items, anyValue(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case strings.HasPrefix(kind, "kvlist"):
		for pair := range listed(values) {
			key, value := taggedPair(pair)
			items = append(items, string(toolcall.Text(key))+":"+value)
		}
		return "{" + strings.Join(items, ",") + "}"
	case strings.HasPrefix(kind, "int") && value.Kind() == jsontree.String && gjson.Valid(value.Text()):
		return value.Text()
	case strings.HasPrefix(kind, "double") && value.Kind() == jsontree.Int:
		return value.Raw() + ".0"
	}
	return value.Raw()
}
