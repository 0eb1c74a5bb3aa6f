package proxy

import (
	"net/http"
	"strings"
	"testing"
)

func TestAmbiguousMessages(t *testing.T) {
	const arguments = `,"arguments":{"region":"eu","n":1.10,"on":true,"to":{"city":"Köln"},"tags":["a"]}`
	call := callLine(1, "t", arguments)
	for name, c := range map[string]struct {
		text   string
		header http.Header
		want   string
	}{
		"plain":             {text: call},
		"a key twice":       {text: callLine(1, "t", `,"name":"u"`), want: "appears twice"},
		"a lone surrogate":  {text: callLine(1, "t", `,"arguments":{"a":"\ud800"}`), want: "not valid Unicode"},
		"another case":      {text: callLine(1, "t", `,"Name":"u"`), want: "letter case"},
		"a carriage return": {text: callLine(1, "t", "\r"), want: "carriage return"},
		"a batch":           {text: "[" + call + "]", want: "cannot be batched"},
		"no tool":           {text: callLine(1, "", ""), want: "names no tool"},
		"another method":    {text: call, header: http.Header{"Mcp-Method": {"ping"}}, want: "Mcp-Method"},
		"another tool":      {text: call, header: http.Header{"Mcp-Name": {"t", "u"}}, want: "Mcp-Name"},
		"a namesake":        {text: call, header: http.Header{"Mcp-Param-Region": {"eu"}}},
		"not its namesake":  {text: call, header: http.Header{"Mcp-Param-Region": {"a"}}, want: "Mcp-Param"},
		"any argument": {text: call,
			header: http.Header{"Mcp-Param-X": {"a", "1.10", "true", "=?base64?S8O2bG4=?="}}},
		"a number in another spelling": {text: callLine(1, "t", `,"arguments":{"n":42.0}`),
			header: http.Header{"Mcp-Param-N": {"42"}}},
		"another number":     {text: call, header: http.Header{"Mcp-Param-N": {"1"}}, want: "Mcp-Param"},
		"a key, not a value": {text: call, header: http.Header{"Mcp-Param-X": {"city"}}, want: "Mcp-Param"},
		"no arguments":       {text: callLine(1, "t", ""), header: http.Header{"Mcp-Param-X": {""}}, want: "Mcp-Param"},
	} {
		m := message{text: c.text}
		parts, readable := m.parts()
		got := ambiguity(c.header, m, parts)
		if !readable || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
