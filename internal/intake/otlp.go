package intake

import (
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

// readOTLP reads OTLP JSON in its real spellings, which the collector's strict reader
// refuses: Tempo's old names, snake_case, ids in base64, and wrappers around it all.
func readOTLP(in *input, out *sink) error {
	return readSpans(in, out, func(add func(*span)) error {
		return in.documents(out, func(d document) error {
			otlpSpans(d, add)
			return out.ctx.Err()
		})
	})
}

func otlpSpans(d document, add func(*span)) {
	walk(d.Result, func(v gjson.Result) bool {
		scopes := first(v, "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
		for _, scope := range scopes.Array() {
			for _, raw := range scope.Get("spans").Array() {
				s := otlpSpan(raw)
				s.line = d.line
				add(s)
			}
		}
		return scopes.Exists()
	})
}

func otlpSpan(v gjson.Result) *span {
	s := &span{attributes: map[string]gjson.Result{}}
	v.ForEach(func(key, value gjson.Result) bool {
		switch strings.ToLower(strings.ReplaceAll(key.Str, "_", "")) {
		case "traceid":
			s.trace = hexID(value.Str)
		case "spanid":
			s.id = hexID(value.Str)
		case "parentspanid":
			s.parent = hexID(value.Str)
		case "name":
			s.name = value.Str
		case "kind":
			s.isServer = value.Raw == "2" || strings.HasSuffix(value.Str, "SERVER")
		case "starttimeunixnano":
			s.start = timeOf(value)
		case "endtimeunixnano":
			s.end = timeOf(value)
		case "status":
			s.failed = value.Get("code").Raw == "2" || strings.HasSuffix(value.Get("code").Str, "ERROR")
		case "attributes":
			for _, pair := range value.Array() {
				s.attributes[pair.Get("key").Str] = gjson.Parse(anyValue(pair.Get("value")))
			}
		}
		return true
	})
	return s
}

// hexID spells an id in hex, as the protobuf reader does. Protobuf's own JSON has base64.
func hexID(id string) string {
	if raw, err := base64.StdEncoding.DecodeString(id); err == nil && strings.HasSuffix(id, "=") {
		return hex.EncodeToString(raw)
	}
	return strings.ToLower(id)
}

// anyValue turns OTLP's tagged value into plain JSON.
func anyValue(v gjson.Result) string {
	plain := "null"
	v.ForEach(func(tag, value gjson.Result) bool {
		var items []string
		switch kind := strings.ToLower(tag.Str); {
		case strings.HasPrefix(kind, "array"):
			for _, item := range value.Get("values").Array() {
				items = append(items, anyValue(item))
			}
			plain = "[" + strings.Join(items, ",") + "]"
		case strings.HasPrefix(kind, "kvlist"):
			for _, pair := range value.Get("values").Array() {
				items = append(items, string(toolcall.Text(pair.Get("key").Str))+":"+anyValue(pair.Get("value")))
			}
			plain = "{" + strings.Join(items, ",") + "}"
		case strings.HasPrefix(kind, "int") && gjson.Valid(value.Str):
			plain = value.Str
		case strings.HasPrefix(kind, "double") && value.Type == gjson.Number && !strings.ContainsAny(value.Raw, ".eE"):
			plain = value.Raw + ".0"
		default:
			plain = value.Raw
		}
		return false
	})
	return plain
}
