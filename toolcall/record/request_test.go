package record

import (
	"testing"

	"github.com/woulddeny/woulddeny/toolcall"
)

func TestARequestCrossesTheWire(t *testing.T) {
	parsed, err := toolcall.Parse(`{"tool":"pay","user_request":"Pay Ann","n":1}`)
	if err != nil {
		t.Fatal(err)
	}
	storedEarlier := toolcall.Call{Tool: "pay", Extra: `{"user_request":"Pay Ann","n":1}`}
	got, err := Decode(encode(named("f", parsed, storedEarlier)))
	if err != nil || len(got) != 2 {
		t.Fatal(got, err)
	}
	for _, r := range got {
		if r.UserRequest != "Pay Ann" || r.Extra != `{"n":1}` {
			t.Errorf("got %q beside %s", r.UserRequest, r.Extra)
		}
	}
}

func TestARequestChangesNoKey(t *testing.T) {
	plain := toolcall.Call{Tool: "pay", ID: "1", Session: "s", Extra: SpanField + `"a"}`}
	asked := plain
	asked.UserRequest = "Pay Ann"
	want, got := named("f", plain, plain), named("f", asked, plain)
	if got[0].Key != want[0].Key || got[1].Key != want[1].Key || got[0].Digest == want[0].Digest {
		t.Errorf("got %+v, want the keys of %+v", got, want)
	}
}

func TestARequestIsAPayload(t *testing.T) {
	whole := Record{Call: toolcall.Call{Tool: "pay", UserRequest: "Pay Ann"}}
	dropped, kept := whole, map[string]toolcall.JSON{}
	dropped.DropPayloads(func(fingerprint string, payload toolcall.JSON) { kept[fingerprint] = payload })
	if dropped.UserRequest != "" || dropped.NotKept().UserRequest == "" {
		t.Errorf("left %+v", dropped)
	}
	end := Record{Call: toolcall.Call{Tool: "pay", Status: toolcall.StatusOK}}
	for _, records := range [][]Record{{whole, dropped}, {dropped, whole}, {whole, end}} {
		if merged := Merge(records)[0]; merged.UserRequest != "Pay Ann" || merged.Fingerprints != "" {
			t.Errorf("merged to %q, lacking %s", merged.UserRequest, merged.Fingerprints)
		}
	}
	dropped.RestorePayloads(func(fingerprint string) toolcall.JSON { return kept[fingerprint] })
	if dropped != whole {
		t.Errorf("restored %+v", dropped)
	}
}
