package intake

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestHiddenValuesAreUnknown(t *testing.T) {
	long := strings.Repeat("word ", 100)
	for value, unknown := range map[string]bool{
		"<REDACTED>": true, "redacted": true, "***": true, "[Filtered]": true, "[Scrubbed due to 'auth']": true,
		long + "... truncated": true, long + "… (TrUnCaTeD 9 bytes)": true, long + "<Truncated 9 bytes>": true,
		long: false, "**": false, "the redacted report": false, "why was it truncated": false, "... truncated " + long: false,
	} {
		v := gjson.Parse(string(toolcall.Text(value)))
		if arguments, result := argumentsOf(v), resultOf(v); (arguments == "") != unknown || (result == "") != unknown {
			t.Errorf("%q: arguments %q, result %q", value, arguments, result)
		}
	}
}
