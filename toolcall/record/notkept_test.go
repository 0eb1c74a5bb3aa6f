package record

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestALoggedQueryIsAPayload(t *testing.T) {
	whole := Record{Call: toolcall.Call{Tool: "pay", Extra: `{"mine":1,"claims":{"email":"private"}}`}}
	whole.SetQuery(toolcall.Query{Path: "g/deny", Input: `"private"`, Result: `["private"]`, BuiltinCache: `"private"`})
	dropped, kept := whole, map[string]toolcall.JSON{}
	dropped.DropPayloads(func(fingerprint string, payload toolcall.JSON) { kept[fingerprint] = payload })
	if left := string(dropped.Extra); strings.Contains(left, "private") || !strings.Contains(left, "mine") {
		t.Errorf("left %s", left)
	}
	for _, records := range [][]Record{{whole, dropped}, {dropped, whole}} {
		if merged := Merge(records)[0]; merged.Extra != whole.Extra || merged.Fingerprints != "" {
			t.Errorf("merged to %s, lacking %s", merged.Extra, merged.Fingerprints)
		}
	}
	dropped.RestorePayloads(func(fingerprint string) toolcall.JSON { return kept[fingerprint] })
	if dropped != whole {
		t.Errorf("restored %+v", dropped)
	}
}
