package reader_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall"
)

// nearJSON is texts of JSON's own parts, of which some are valid.
var nearJSON = rapid.Custom(func(t *rapid.T) string {
	parts := []string{
		"{", "}", "[", "]", ",", ":", " ", "\n", `"`, `"a"`, `"a b"`, `"\""`, `"\\"`, `"\ud800"`, `"\u00e9\/"`, `"\x"`,
		"\"\xff\"", "\"\t\"", "null", "true", "1", "-0", "1e3", "01", "1.", `{"a": [1, {"b": "}"}]}`, `{"a":1,"a":2}`,
		strings.Repeat("[", toolcall.MaxDepth) + strings.Repeat("]", toolcall.MaxDepth),
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 3).Draw(t, "parts"), "")
})

func TestAsParsedAgreesWithWritingAndParsing(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "a", "b", "c", " ", "é\"\n", "\xff"})
	taken := 0
	testkit.Property(t, func(t *rapid.T) {
		for range 50 {
			call := toolcall.Call{
				ID: texts.Draw(t, "id"), Tool: texts.Draw(t, "tool"), Cwd: texts.Draw(t, "cwd"),
				Arguments: toolcall.JSON(nearJSON.Draw(t, "arguments")),
				Result:    toolcall.JSON(nearJSON.Draw(t, "result")),
				Status:    rapid.SampledFrom([]string{"", "ok", "OK", "tool_error", "odd"}).Draw(t, "status"),
				Time: rapid.SampledFrom([]time.Time{
					{}, time.Unix(1e9, 7).UTC(), time.Unix(-5, 0).UTC(), time.Unix(1e9, 0).In(time.FixedZone("", 3600)),
				}).Draw(t, "time"),
				DurationMS: rapid.SampledFrom([]*float64{nil, new(0.1), new(-1.0), new(math.NaN())}).Draw(t, "ms"),
			}
			call.Extra = rapid.SampledFrom([]toolcall.JSON{
				"", "", `{"a": 1}`, `{"Result":2}`, `{"result":0}`, `{"ARGUMENTS":null}`, `{"cwd":3}`, `{`,
			}).Draw(t, "extra")
			got, ok := reader.AsParsed(call)
			if !ok {
				got, ok = reader.WithPayloadsApart(call)
			}
			if !ok {
				continue
			}
			taken++
			text, writeErr := call.MarshalJSON()
			want, parseErr := toolcall.Parse(string(text))
			if err := errors.Join(writeErr, parseErr); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, want %+v, %v", got, want, err)
			}
		}
	})
	if taken == 0 {
		t.Error("no call took the short way")
	}
}

func jsonValues(depth int) *rapid.Generator[any] {
	leaves := rapid.SampledFrom([]any{nil, true, 1.5, "", "a", `"}`, `\`, `\"]`, "é<"})
	if depth == 0 {
		return leaves
	}
	keys := rapid.SampledFrom([]string{"a", "b", "c", "d", "e", "<"})
	return rapid.OneOf(leaves,
		rapid.SliceOfN(jsonValues(depth-1), 0, 3).AsAny(), rapid.MapOfN(keys, jsonValues(depth-1), 0, 6).AsAny())
}

func TestAnObjectGivesWhatGJSONDoes(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text, _ := json.MarshalIndent(rapid.SliceOf(jsonValues(3)).Draw(t, "list"), "", " ")
		list := gjson.ParseBytes(text)
		want, n := list.Array(), 0
		for item := range reader.Items(list) {
			if item.Raw != want[n].Raw {
				t.Fatalf("item %d is %s, want %s", n, item.Raw, want[n].Raw)
			}
			for _, path := range []string{"a", "e", "<", "z", "b.c", "a.0", "c.1.a"} {
				if got, want := item.Get(path), want[n].Get(path); got.Raw != want.Raw || got.Str != want.Str {
					t.Fatalf("%s of %s is %s, want %s", path, item.Raw, got.Raw, want.Raw)
				}
			}
			n++
		}
		if n != len(want) {
			t.Fatalf("%d items, want %d", n, len(want))
		}
	})
}

func TestAnObjectSurvivesWhatIsNoJSON(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		text := `[{"a":` + nearJSON.Draw(t, "rest")
		for item := range reader.Items(gjson.Parse(text)) {
			if !strings.Contains(text, item.Get("a").Raw) {
				t.Fatalf("%s is no part of %s", item.Get("a").Raw, text)
			}
		}
	})
}

func TestRecordsThatAreParsedAheadKeepTheirOrder(t *testing.T) {
	const lines, brokenEvery = 20_000, 997
	var text strings.Builder
	for line := 1; line <= lines; line++ {
		fmt.Fprintf(&text, `{"id":"%d","tool":"t","arguments":{"text":"%s"}`, line, strings.Repeat("x", line%300))
		if line%brokenEvery != 0 {
			text.WriteString("}")
		}
		text.WriteString("\n")
	}
	found := readertest.Read(t, readRecords, text.String(), nil)
	if found.Err != nil || len(found.Records) != lines-lines/brokenEvery {
		t.Fatalf("%d calls, error %v", len(found.Records), found.Err)
	}
	for i, r := range found.Records {
		if r.ID != fmt.Sprint(r.Line) || i > 0 && r.Line <= found.Records[i-1].Line {
			t.Fatalf("call %d has the id %s and the line %d", i, r.ID, r.Line)
		}
	}
	for i, reject := range found.Source.Rejects {
		if reject.Line != int64((i+1)*brokenEvery) {
			t.Errorf("reject %d is of line %d", i, reject.Line)
		}
	}
}

func TestAFailureToUseADocumentEndsTheReading(t *testing.T) {
	full, used := errors.New("the disk is full"), 0
	read := func(in *reader.Input, out *reader.Sink) error {
		return in.Documents(out, func(reader.Document) error {
			used++
			return full
		})
	}
	found := readertest.Read(t, read, strings.Repeat("{\"a\":1}\n", 200_000), nil)
	if !errors.Is(found.Err, full) || used != 1 {
		t.Errorf("used %d documents, error %v", used, found.Err)
	}
}
