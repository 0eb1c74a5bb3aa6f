package proxy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func TestAValueIsRedactedInItsTextTwin(t *testing.T) {
	const line, redacted = `{"a": "no:\n` + ssn + `"}`, `{"a": "no:\n[REDACTED:ssn]"}`
	for name, c := range map[string]struct{ structured, text, wantStructured, wantText string }{
		"after an escape": {line, line, redacted, redacted},
		"spelt in escapes": {`{"a":"ann@example.com"}`, `{"a":"ann\u0040example.com"}`,
			`{"a":"[REDACTED:email]"}`, `{"a":"[REDACTED:email]"}`},
		"still JSON": {`{"a":"to\nann@example.com"}`, `{"a":"to\nann@example.com"}`,
			`{"a":"to\n[REDACTED:email]"}`, `{"a":"to\n[REDACTED:email]"}`},
		"JSON in JSON": {line, "[" + string(toolcall.Text(line)) + "]",
			redacted, "[" + string(toolcall.Text(redacted)) + "]"},
		"a number": {`{"n":4111111111111111,"m":1.10}`, `{"n":4111111111111111,"m":1.10}`,
			`{"n":"[REDACTED:credit_card]","m":1.10}`, `{"n":"[REDACTED:credit_card]","m":1.10}`},
		"a key": {
			`{"ann@example.com":1}`, `{"ann@example.com":1}`, `{"[REDACTED:email]":1}`, `{"[REDACTED:email]":1}`,
		},
		"two keys": {
			`{"ann@example.com":1,"bo@example.com":2}`, "two", `{"[REDACTED:email]":1,"[REDACTED:email] 2":2}`, "two",
		},
		"another notation": {
			line, `{'a': 'no:\n` + ssn + `'}`, "", "Result withheld by policy: OUTPUT_PII_DETECTED:ssn, " +
				"OUTPUT_REDACTED, OUTPUT_REDACTION_INCOMPLETE, OUTPUT_BLOCKED",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, enforce(t, "{type: output_scan}"))
			result := fmt.Sprintf(`{"structuredContent":%s,"content":[{"type":"text","text":%s}]}`,
				c.structured, toolcall.Text(c.text))
			got := gjson.Get(r.exchange(newLink("stdio", "s"), callLine(1, "t", ""), response(1, result)), "result")
			text, _, _ := strings.Cut(got.Get("content.0.text").Str, ". Decision ID")
			if got.Get("structuredContent").Raw != c.wantStructured || text != c.wantText {
				t.Errorf("the client got %s", got.Raw)
			}
			testkit.OK(t, r.Close())
		})
	}
}
