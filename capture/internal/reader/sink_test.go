package reader_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestEveryRecordIsCounted(t *testing.T) {
	const text = `{"tool":"a","session":"s"}
{"tool":"a","session":"t"}
{"dropped": 7}
{"session":"no tool"}
{"tool":"a","session":"s"}`
	got := readertest.Read(t, readRecords, text, nil).Source
	if got.Calls != 3 || got.Sessions != 2 || got.Dropped != 7 || got.Rejected != 1 {
		t.Errorf("%+v", got)
	}
}

func TestADoubtIsKeptOnceAndIsNoCall(t *testing.T) {
	const doubt = `{"doubt": "page 2 is missing"}` + "\n"
	got := readertest.Read(t, readRecords, doubt+doubt+`{"doubt": "of a call", "session": "s"}`, nil).Source
	if len(got.Doubts) != 1 || got.Doubts[0] != "page 2 is missing" || got.Calls != 0 || got.Rejected != 1 {
		t.Errorf("%+v", got)
	}
}

func TestTheConsumersFailureStopsTheWork(t *testing.T) {
	full := errors.New("the disk is full")
	out := reader.NewSink(t.Context(), "f", "f", func(*record.Record) error { return full })
	if err := out.Call(1, toolcall.Call{Tool: "a"}); !errors.Is(err, full) || !errors.Is(out.Err(), full) {
		t.Errorf("returned %v, remembers %v", err, out.Err())
	}
}

func TestALiveCallWithoutIDOrTimeIsNeverTakenForARetry(t *testing.T) {
	keys := map[int64]bool{}
	for range 2 {
		out := reader.NewSink(t.Context(), "f", "f", func(r *record.Record) error {
			keys[r.Key] = true
			return nil
		})
		out.MarkLive()
		testkit.OK(t, out.Call(1, toolcall.Call{Tool: "a", Session: "s"}))
	}
	if len(keys) != 2 {
		t.Errorf("%d keys for two requests", len(keys))
	}
}

func TestAFullQueueSendsItsOldestCallsWithoutResults(t *testing.T) {
	const calls = 6
	large := toolcall.Text(strings.Repeat("x", 10<<20))
	read := func(in *reader.Input, out *reader.Sink) error {
		queue := reader.NewQueue(out)
		return queue.ReadLines(in, func(line int64, text string) {
			if text == "call" {
				queue.Add(line, fmt.Sprint(line), &toolcall.Call{Tool: "a", Arguments: large})
			} else if call := queue.Find(text); call != nil {
				queue.Answer(call, gjson.Parse(`"done"`), toolcall.StatusOK)
			}
		})
	}
	got := readertest.Read(t, read, strings.Repeat("call\n", calls)+"1\n6\n", nil).Records
	if len(got) != calls {
		t.Fatalf("%d calls", len(got))
	}
	if first, last := got[0].Result, got[calls-1].Result; first != reader.Unknown || last != `"done"` {
		t.Errorf("the first result is %q and the last %q", first, last)
	}
}
