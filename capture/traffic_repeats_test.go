package capture_test

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func TestARepeatIsOneCallOrADoubt(t *testing.T) {
	for fields, want := range map[string]struct{ keys, doubts int }{
		`"id":"1","time":"2026-01-01T00:00:00Z",`: {1, 0},
		`"id":"1",`:                      {30, 1},
		`"time":"2026-01-01T00:00:00Z",`: {30, 1},
		``:                               {30, 1},
		`"session":"polling",`:           {30, 0},
	} {
		text := strings.Repeat(`{`+fields+`"tool":"poll","arguments":{}}`+"\n", 30)
		keys := map[int64]bool{}
		sources, err := capture.FromReader(strings.NewReader(text)).Records(t.Context(), func(r *record.Record) error {
			keys[r.Key] = true
			return nil
		})
		testkit.OK(t, err)
		if len(keys) != want.keys || len(sources[0].Doubts) != want.doubts {
			t.Errorf("with %s: %d calls and doubts %q, want %+v", fields, len(keys), sources[0].Doubts, want)
		}
	}
}

func TestUntidyLogsGiveEachCallOnce(t *testing.T) {
	const call = `{"tool":"ls"}`
	row := func(id, hour string) string {
		return `{"parentUuid":null,"sessionId":"s","timestamp":"2026-01-01T` + hour + `:00:00Z","message":{"id":"m` +
			hour + `","role":"assistant","content":[{"type":"tool_use","id":"` + id + `","name":"Bash","input":{}}]}}`
	}
	first, second, resumed := row("toolu_01aBcD", "08"), row("toolu_01eFgH", "08"), row("toolu_01aBcD", "09")
	for text, want := range map[string]struct{ calls, rejected int64 }{
		call + "\n" + call + call:              {3, 0},
		call + "\n" + call + `{"tool":`:        {1, 1},
		first + "\n" + `{"type":"x"}` + second: {2, 0},
		first + "\n" + second + `{"type":`:     {1, 1},
		first + "\n" + second + "\n" + resumed: {2, 0},
	} {
		sources, err := capture.FromReader(strings.NewReader(text)).Records(t.Context(), func(*record.Record) error {
			return nil
		})
		testkit.OK(t, err)
		if got := sources[0]; got.Calls != want.calls || got.Rejected != want.rejected {
			t.Errorf("%s: %+v, want %+v", text, got, want)
		}
	}
}

func TestCallsThatATranscriptLacksAreADoubt(t *testing.T) {
	script := func(text string) string {
		return `{"type":"session_meta","payload":{"id":"s"}}` + "\n" + `{"type":"response_item","payload":` +
			`{"type":"custom_tool_call","call_id":"c","name":"exec",` +
			`"input":"tools.write_stdin({chars: ` + text + `})"}}`
	}
	const delegated = `{"parentUuid":null,"sessionId":"s","type":"assistant","message":{"role":"assistant",` +
		`"content":[{"type":"tool_use","id":"t","name":"Task","input":{}}]}}` + "\n" +
		`{"type":"user","toolUseResult":{"agentId":"a","totalToolUseCount":3},"message":{"role":"user",` +
		`"content":[{"type":"tool_result","tool_use_id":"t","content":"done"}]}}`
	for text, want := range map[string]int{script(`'rm a'`): 1, script(`''`): 0, delegated: 1} {
		traffic, err := capture.Open([]string{testkit.File(t, "s.jsonl", text)}, capture.Options{})
		testkit.OK(t, err)
		sources, err := traffic.Records(t.Context(), func(*record.Record) error { return nil })
		testkit.OK(t, err)
		if got := sources[0]; got.Calls != 1 || len(got.Doubts) != want {
			t.Errorf("%s: %+v", text, got)
		}
	}
}
