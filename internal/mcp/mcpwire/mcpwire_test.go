package mcpwire

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestMemberIsExactAndTakesTheLast(t *testing.T) {
	for object, want := range map[string]string{
		`{"name":"a","NAME":"b"}`: "a",
		`{"name":"a","name":"b"}`: "b",
		`{"n\u0061me":"a"}`:       "a",
		`{"x":{"name":"a"}}`:      "",
		`["name"]`:                "",
	} {
		if got := Member(gjson.Parse(object), "name").Str; got != want {
			t.Errorf("%s: got %q, want %q", object, got, want)
		}
	}
}

func TestIDs(t *testing.T) {
	for id, want := range map[string]string{
		`1`: "n1", `1.0`: "n1", `"1"`: "s1", `9007199254740993`: "n9007199254740993", `null`: "", `{}`: "",
	} {
		if got := ID(gjson.Parse(id)); got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}

func TestTraceID(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	for traceparent, want := range map[string]string{
		"00-" + trace + "-b7ad6b7169203331-01":                   trace,
		"00-" + strings.Repeat("0", 32) + "-b7ad6b7169203331-01": "",
		"00-" + trace: "",
	} {
		if got := TraceID(traceparent); got != want {
			t.Errorf("%s: got %q", traceparent, got)
		}
	}
}
