package reader_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/internal/jsontree"
	"github.com/woulddeny/woulddeny/internal/python/pytext"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// accepted is what the sink makes of a call to the tool "shell".
func accepted(t testing.TB, call toolcall.Call) (got toolcall.Call) {
	out := reader.NewSink(t.Context(), "f", "f", func(r *record.Record) error {
		got = r.Call
		return nil
	})
	call.Tool = "shell"
	testkit.OK(t, out.Accept(1, call))
	return got
}

func TestArgumentsAreUnwrappedOrUnknown(t *testing.T) {
	const ls = `{"cmd":"ls"}`
	for logged, want := range map[toolcall.JSON]toolcall.JSON{
		toolcall.Text(ls):                            ls,
		toolcall.Text(string(toolcall.Text(ls))):     ls,
		`"{'cmd': 'ls'}"`:                            ls,
		`"{'a': (1, -2.5e-07,), 'b': [True, None]}"`: `{"a":[1,-2.5e-07],"b":[true,null]}`,
		`"{'c': 'it\\'s \\xe9'}"`:                    `{"c":"it's é"}`,

		`{"kwargs":{"cmd":"ls"}}`:                                   ls,
		`{"args":[],"kwargs":{"cmd":"ls"}}`:                         ls,
		`"{'args': (), 'kwargs': {'cmd': 'ls'}}"`:                   ls,
		`{"input_str":"x","tags":[],"inputs":{"cmd":"ls"}}`:         ls,
		`{"input_str":"{'cmd': 'ls'}","inputs":null,"kwargs":{}}`:   ls,
		`{"input":"{'cmd': 'ls'}"}`:                                 ls,
		`{"name":"shell","args":{"cmd":"ls"},"type":"tool_call"}`:   ls,
		`{"kwargs":{"tool_name":"shell","arguments":{"cmd":"ls"}}}`: ls,

		`{"args":["ls"],"kwargs":{}}`:          reader.Unknown,
		`"{'cmd': 'l"`:                         reader.Unknown,
		`"{'day': datetime.date(2026, 1, 2)}"`: reader.Unknown,
		`"{'to': '[REDACTED]'}"`:               reader.Unknown,
		`"{ cmd: 'ls' }"`:                      reader.Unknown,
		`"('ls',)"`:                            reader.Unknown,
		`"cmd='ls' limit=3"`:                   reader.Unknown,
		`"[object Object]"`:                    reader.Unknown,
	} {
		if got := accepted(t, toolcall.Call{Arguments: logged}).Arguments; got != want {
			t.Errorf("%s: got %s, want %s", logged, got, want)
		}
	}
}

func TestMarksMakeAValueUnknown(t *testing.T) {
	for _, logged := range []toolcall.JSON{
		`{"to":"[REDACTED]"}`, `{"to":["a", "<redacted>"]}`, `{"to":"\u003cREDACTED\u003e"}`, `{"key":"****"}`,
		`{"text":"write to [REDACTED:email] today"}`, `{"text":"write to <EMAIL_ADDRESS>"}`, `{"pass":"[FILTERED]"}`,
		`"{\"to\": \"REDACTED\"}"`, `"a\u2026512 tokens truncated\u2026z"`,
		`"a\n... [900 characters truncated] ...\nz"`,
		`{"text":"a... (litellm_truncated skipped 40 chars) z"}`, `{"text":"abc...[truncated]"}`, `"***"`,
		`"a\n[... omitted 12 of 300 lines ...]\nz"`, `{"text":"redacted-by-litellm"}`, `["x","<not serializable>"]`,
		`"<persisted-output>\nOutput too large"`, `"{\"rows\": [{\"a\": 1}"`, `"[{'a': 'b"`, `"{\"a\": 12..."`,
		`"<fully masked due to failed mask function>"`,
		toolcall.Text(strings.Repeat("not redacted, ", 500) + "[REDACTED] and more"),
	} {
		got := accepted(t, toolcall.Call{Arguments: logged, Result: logged})
		if reader.IsPartlyHidden(string(logged)) != reader.IsPartlyHidden(" "+string(logged)) {
			t.Errorf("%s: the mark is found only at some places", logged)
		}
		if got.Arguments != reader.Unknown || got.Result != reader.Unknown {
			t.Errorf("%s: arguments %s, result %s", logged, got.Arguments, got.Result)
		}
	}
}

func TestSoundValuesStayAsTheyAre(t *testing.T) {
	for _, logged := range []toolcall.JSON{
		`{}`, `{"truncated":false,"redacted":true}`, `{"q":"the redacted report was truncated"}`, `{"md":"a\n***\nb"}`,
		`{"args":["-l"]}`, `{"input":"text"}`, `{"input_str":"text"}`, `{"inputs":{"a":1}}`, `{"f":"g","kwargs":{}}`,
		`{"name":"other","arguments":{"a":1}}`, `{"sql":"TRUNCATE t"}`, `"{ ls; pwd; }"`, `"[ -f a ] && ls"`,
		`"A='b' make"`, `"[1/3] building {"`, `"wait..."`, `"*** Begin Patch"`, `[1,2]`, `7`,
	} {
		got := accepted(t, toolcall.Call{Arguments: logged, Result: logged})
		if got.Arguments != logged || got.Result != logged {
			t.Errorf("%s: arguments %s, result %s", logged, got.Arguments, got.Result)
		}
	}
	texts := []string{`{"a":"{"}`, "{\"a\":1}\n{\"a\":\"[\"}", "{\n  \"name\": \"first lines\",", `{'a': '['}`}
	for _, text := range texts {
		if accepted(t, toolcall.Call{Result: toolcall.Text(text)}).Result == reader.Unknown {
			t.Errorf("the result %s is unknown", text)
		}
	}
	onTheWire := toolcall.Call{Arguments: `{"kwargs":{"a":1}}`, Protocol: &toolcall.Protocol{Transport: "stdio"}}
	if got := accepted(t, onTheWire).Arguments; got != onTheWire.Arguments {
		t.Errorf("an MCP call's arguments became %s", got)
	}
}

func TestPrintedValuesAreReadBackAndNoPartPassesForTheWhole(t *testing.T) {
	testkit.Property(t, func(r *rapid.T) {
		words := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("ab '\"\\\n\x01é\u200b😀,:")), 0, 8, -1))
		written, _ := json.Marshal(map[string]any{"n": rapid.Int().Draw(r, "n"), "words": words.Draw(r, "words")})
		printed := string(pytext.AppendRepr(nil, jsontree.Parse(string(written))))
		got := accepted(t, toolcall.Call{Arguments: toolcall.Text(printed)}).Arguments
		if got == reader.Unknown || !pytext.Equal(jsontree.Parse(string(got)), jsontree.Parse(string(written))) {
			r.Fatalf("%s was read as %s", printed, got)
		}
		whole := []rune(rapid.SampledFrom([]string{printed, string(written)}).Draw(r, "whole"))
		part := toolcall.Text(string(whole[:rapid.IntRange(1, len(whole)-1).Draw(r, "limit")]))
		cut := accepted(t, toolcall.Call{Arguments: part, Result: part})
		if cut.Arguments+cut.Result != reader.Unknown {
			r.Fatalf("%s gave arguments %s and result %s", part, cut.Arguments, cut.Result)
		}
	})
}

func FuzzLoggedValues(f *testing.F) {
	for _, seed := range []string{`{'a': [1, (2,), None], 'b': "\x00"}`, `{"kwargs": {"a": "b`, `a=1, b='c'`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := accepted(t, toolcall.Call{Arguments: toolcall.Text(text), Result: toolcall.Text(text)})
		if got.Arguments != reader.Unknown && !reader.IsJSON(string(got.Arguments)) {
			t.Errorf("the arguments are not JSON: %s", got.Arguments)
		}
	})
}

func BenchmarkAccept(b *testing.B) {
	call := toolcall.Call{
		ID: "1", Session: "s", Tool: "get_order", Arguments: `{"order":"A-1234","fields":["status","items"]}`,
		Result: toolcall.Text(`{"items": [` + strings.Repeat(`{"name": "lamp", "unit_price": 12.5}, `, 15) + `{}]}`),
	}
	out := reader.NewSink(b.Context(), "f", "f", func(*record.Record) error { return nil })
	for b.Loop() {
		testkit.OK(b, out.Accept(1, call))
	}
}
