package record

import (
	"testing"
	"time"

	"github.com/woulddeny/woulddeny/toolcall"
)

func withTurns(extra toolcall.JSON, own *toolcall.Turn, others ...toolcall.Turn) Record {
	r := Record{Call: toolcall.Call{
		ID: "call_0", Session: "s", Tool: "t", Time: time.Unix(1e9, 0), Status: toolcall.StatusOK, Extra: extra,
	}}
	r.AddTurns(toolcall.Turns{Own: own, Others: others})
	return r
}

func TestTurnsChangeWhatARecordSaysButNotWhichCallItIs(t *testing.T) {
	for _, extra := range []toolcall.JSON{"", `{"shell":"sh"}`} {
		namer := NewNamer("file")
		bare, again := withTurns(extra, nil), withTurns(extra, &toolcall.Turn{ID: "a"}, toolcall.Turn{ID: "b"})
		namer.Name(&bare)
		namer.Name(&again)
		if again.Key != bare.Key || again.Repeat != SameCall || again.Digest == bare.Digest {
			t.Errorf("first %+v\nthen %+v", bare, again)
		}
	}
}

func TestASecondRecordOfACallLosesNoTurn(t *testing.T) {
	const mode = `{"permission_mode":"plan"}`
	whole := withTurns(mode, &toolcall.Turn{ID: "a", OutputTokens: 9, DurationMS: 5}, toolcall.Turn{ID: "b"})
	for name, other := range map[string]Record{
		"stored without turns":    withTurns(mode, nil),
		"a fork's copy, untimed":  withTurns(mode, &toolcall.Turn{ID: "a", OutputTokens: 9}),
		"an echo, before its end": withTurns("", &toolcall.Turn{ID: "a", OutputTokens: 1, DurationMS: 2}),
	} {
		for _, records := range [][]Record{{whole, other}, {other, whole}} {
			if got := Merge(records); len(got) != 1 || got[0].Extra != whole.Extra {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

func TestAUsersOwnTurnFieldIsReplacedLikeAnyOther(t *testing.T) {
	for _, later := range []toolcall.JSON{`{"turn":3}`, `{"turn":{"id":"a","note":1}}`, `{"in":{"turn":{"id":1}}}`} {
		if got := Merge([]Record{withTurns(`{"turn":2}`, nil), withTurns(later, nil)}); got[0].Extra != later {
			t.Errorf("got %s, want %s", got[0].Extra, later)
		}
	}
}
