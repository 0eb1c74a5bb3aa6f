package record

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

func named(source string, calls ...toolcall.Call) (records []Record) {
	namer := NewNamer(source)
	for _, call := range calls {
		r := Record{Call: call}
		namer.Name(&r)
		records = append(records, r)
	}
	return records
}

func TestIdentity(t *testing.T) {
	call := toolcall.Call{ID: "1", Session: "s", Tool: "t", Arguments: `{"a": "\u00e9"}`}
	twice := named("a", call, call)
	if twice[0].Slot == twice[1].Slot {
		t.Error("a repeated call became one")
	}
	later := toolcall.Call{ID: "1", Session: "s", Tool: "t", Arguments: `{"a":"é"}`, Result: `"done"`}
	merged := Merge(append(named("a", call), named("b", later)...))
	if len(merged) != 1 || merged[0].Result != `"done"` {
		t.Errorf("a later record did not add its result: %+v", merged)
	}
	later.Arguments = `{"a":"other"}`
	if merged := Merge(append(named("a", call), named("b", later)...)); len(merged) != 2 {
		t.Error("a reused id swallowed a different call")
	}
	nextDay := call
	call.Time, nextDay.Time = time.Unix(1e9, 0), time.Unix(1e9+86400, 0)
	if merged := Merge(append(named("a", call), named("b", nextDay)...)); len(merged) != 2 {
		t.Error("another day's call with the same id was swallowed")
	}
	if bare := (toolcall.Call{Tool: "t"}); named("a", bare)[0].Slot == named("b", bare)[0].Slot {
		t.Error("calls without a session were joined across files")
	}
}

func TestRecordsOfOneCallInOneSource(t *testing.T) {
	const unique, counter = "toolu_01xY4q", "call_0"
	// Each letter is a record, a second after the one before.
	forms := map[rune]toolcall.Call{
		's': {Arguments: `{}`},
		'h': {Arguments: `{}`, Status: toolcall.StatusHeld},
		'e': {Arguments: `{}`, Status: toolcall.StatusOK, Result: `1`},
		'r': {Result: `1`},
		'x': {Arguments: `{}`, Result: `2`},
		'S': {Arguments: `{"a":1}`},
		'E': {Arguments: `{"a":1}`, Status: toolcall.StatusOK},
	}
	for _, c := range []struct {
		id, records string
		// occurrences has, for each record, the place of the first one of its call.
		occurrences string
	}{
		{counter, "se", "00"}, {counter, "sr", "00"}, {counter, "she", "000"}, {counter, "sese", "0022"},
		{counter, "ssee", "0110"}, {counter, "sSeE", "0101"}, {counter, "sss", "012"}, {counter, "eee", "012"},
		{counter, "sE", "01"}, {counter, "eh", "01"},
		{unique, "sese", "0000"}, {unique, "es", "00"}, {unique, "sS", "01"}, {unique, "ex", "01"},
	} {
		for _, timed := range []bool{true, false} {
			var calls []toolcall.Call
			for n, form := range c.records {
				call := forms[form]
				call.ID, call.Session, call.Tool = c.id, "s", "t"
				if timed {
					call.Time = time.Unix(1e9+int64(n), 0)
				}
				calls = append(calls, call)
			}
			for n, r := range named("f", calls...) {
				// Calls with other arguments have the slots that these would have had, were none recognised.
				var apart []toolcall.Call
				for i := range c.occurrences[n] - '0' + 1 {
					apart = append(apart, toolcall.Call{
						ID: c.id, Session: "s", Tool: "t", Arguments: toolcall.JSON('0' + i),
					})
				}
				if r.Slot != named("f", apart...)[len(apart)-1].Slot {
					t.Errorf("%+v, timed %v: record %d is of another call", c, timed, n)
				}
			}
		}
	}
}

func TestBatchesReadBack(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		call := toolcall.Call{
			Tool: rapid.String().Draw(t, "tool"), Session: rapid.String().Draw(t, "session"),
			Result:  toolcall.Text(rapid.String().Draw(t, "result")),
			CostUSD: rapid.Ptr(rapid.Float64Range(0, 9), true).Draw(t, "cost"),
			Handoff: rapid.Ptr(rapid.Bool(), true).Draw(t, "handoff"),
			Live:    &toolcall.Live{Action: toolcall.Deny},
		}
		records := named("f", call, call)
		records[1].Repeat = NoRepeat // a batch does not carry it
		batch := records[1].Append(records[0].Append(nil))
		if back, err := Decode(batch); err != nil || !reflect.DeepEqual(back, records) {
			t.Fatalf("%+v, %v", back, err)
		}
		if _, err := Decode(batch[:len(batch)-rapid.IntRange(1, 60).Draw(t, "cut")]); err == nil {
			t.Fatal("a torn batch was accepted")
		}
	})
}
