package traces

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/woulddeny/woulddeny/capture/internal/reader"
	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

// A receiver owns a gatherer as serve does: it stores each entry, and keeps the released records.
type receiver struct {
	t        testing.TB
	gatherer *Gatherer
	now      time.Time
	// stored has the entries, of which the first trimmed are gone.
	stored  [][]byte
	trimmed uint64
	records []record.Record
	calls   int64
	doubts  []string
}

func newReceiver(t testing.TB) *receiver {
	return &receiver{t: t, gatherer: NewGatherer(), now: time.Now()}
}

func readRequest(t testing.TB, format, body string) ([]byte, record.Source, error) {
	out := reader.NewSink(t.Context(), "live", "live", nil)
	entry, err := ReadRequest(format, &reader.Input{Reader: bufio.NewReader(strings.NewReader(body))}, out)
	return entry, out.Source, err
}

func (r *receiver) add(entry []byte) {
	r.stored = append(r.stored, entry)
	testkit.OK(r.t, r.gatherer.Add(uint64(len(r.stored)), entry, r.now))
}

func (r *receiver) post(spans ...string) {
	entry, _, err := readRequest(r.t, OTLP.Name, request(spans...))
	testkit.OK(r.t, err)
	if entry != nil {
		r.add(entry)
	}
}

func (r *receiver) release(all bool) (records int) {
	release, err := r.gatherer.Release(r.t.Context(), r.now, all)
	testkit.OK(r.t, err)
	if release == nil {
		return 0
	}
	r.records = append(r.records, release.Records...)
	r.calls += release.Source.Calls
	r.doubts = append(r.doubts, release.Source.Doubts...)
	r.add(release.Entry)
	return len(release.Records)
}

func (r *receiver) restart() {
	r.gatherer = NewGatherer()
	for i := r.trimmed; i < uint64(len(r.stored)); i++ {
		testkit.OK(r.t, r.gatherer.Add(i+1, r.stored[i], r.now))
	}
}

// described merges records as the data folder does, and gives a sorted line for each call.
func described(records []record.Record, describe func(record.Record) string) []string {
	slots := map[int64][]record.Record{}
	for _, r := range records {
		slots[r.Slot] = append(slots[r.Slot], r)
	}
	var lines []string
	for _, slot := range slots {
		for _, call := range record.Merge(slot) {
			lines = append(lines, describe(call))
		}
	}
	slices.Sort(lines)
	return lines
}

func inFull(r record.Record) string {
	text, _ := r.MarshalJSON()
	return fmt.Sprint(r.Key, string(text))
}

func byOwner(r record.Record) string { return r.Session + "/" + r.Agent }

// asDecided is what a policy sees of a call, but for its time.
func asDecided(r record.Record) string {
	return fmt.Sprintln(r.Session, r.Agent, r.ID, r.Tool, r.Server, r.Arguments, r.Result, r.Status)
}

func spansOf(text string) (spans []string) {
	gjson.ForEachLine(text, func(document gjson.Result) bool {
		reader.Walk(document, func(v gjson.Result) bool {
			for _, span := range v.Get("spans").Array() {
				spans = append(spans, span.Get("@ugly").Raw)
			}
			return v.Get("spans").Exists()
		})
		return true
	})
	return spans
}

func TestSplitTracesGiveTheCallsOfOneFile(t *testing.T) {
	samples, err := filepath.Glob("testdata/otlp/*.json*")
	testkit.OK(t, err)
	for _, path := range slices.DeleteFunc(samples, func(p string) bool { return strings.HasSuffix(p, ".want") }) {
		text, err := os.ReadFile(path)
		testkit.OK(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) {
			testkit.Property(t, func(rt *rapid.T) { checkSplit(t, rt, spansOf(string(text))) })
		})
	}
}

func checkSplit(t *testing.T, rt *rapid.T, spans []string) {
	spans = rapid.Permutation(spans).Draw(rt, "order")
	file := readertest.Read(t, OTLP.Read, request(spans...), nil).Records
	if len(file) == 0 {
		rt.Fatal("the sample has no calls")
	}
	// The hasty receiver's spans come so far apart that each request is released before the next.
	patient, hasty := newReceiver(t), newReceiver(t)
	for len(spans) > 0 {
		size := rapid.IntRange(1, min(3, len(spans))).Draw(rt, "size")
		for range rapid.IntRange(1, 2).Draw(rt, "tries") {
			patient.post(spans[:size]...)
			hasty.post(spans[:size]...)
		}
		hasty.release(true)
		if rapid.Bool().Draw(rt, "restart") {
			patient.restart()
			hasty.restart()
		}
		spans = spans[size:]
	}
	patient.release(true)
	if got, want := described(patient.records, inFull), described(file, inFull); !slices.Equal(got, want) {
		rt.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	got, want := described(hasty.records, asDecided), described(file, asDecided)
	if len(hasty.doubts) == 0 && (!slices.Equal(got, want) || hasty.calls != int64(len(want))) {
		rt.Fatalf("in haste, counted %d and got %q, want %q", hasty.calls, got, want)
	}
}

func rootSpan() string { return spanWith(1, 0, "agent", "gen_ai.conversation.id", "s") }

func TestSpansWaitLongerForAMissingParent(t *testing.T) {
	r := newReceiver(t)
	for i, step := range []struct {
		post    string
		wait    time.Duration
		records int
	}{
		{post: toolSpan(2, 1, "{}"), wait: patience - 1},
		{wait: 1, records: 1},
		{post: rootSpan(), wait: settleTime - 1},
		{wait: 1, records: 1},
		{post: toolSpan(2, 1, "{}"), wait: patience}, // a retry changes nothing
	} {
		if step.post != "" {
			r.post(step.post)
		}
		r.now = r.now.Add(step.wait)
		if got := r.release(false); got != step.records {
			t.Fatalf("step %d released %d records", i, got)
		}
	}
	if got := described(r.records, byOwner); !slices.Equal(got, []string{"s/"}) || r.gatherer.Waiting() {
		t.Error(got)
	}
}

func TestALateOuterSpanMakesNoSecondCall(t *testing.T) {
	const arguments = "gen_ai.tool.call.arguments"
	framework := spanWith(2, 1, "execute_tool github_a", arguments, `{"n":1,"context":true}`)
	client := spanWith(3, 2, "tools/call a", arguments, `{"n":1}`)
	server := strings.Replace(spanWith(4, 3, "tools/call a", arguments, `{"n":1}`), "{", `{"kind":2,`, 1)
	for _, c := range []struct {
		order         []string
		calls, doubts int
	}{
		{[]string{server, client, framework, rootSpan()}, 1, 0},
		{[]string{rootSpan(), framework, client, server}, 1, 0},
		{[]string{rootSpan(), server, framework, client}, 2, 1},
	} {
		r := newReceiver(t)
		for _, span := range c.order {
			r.post(span)
			r.release(true)
		}
		got := described(r.records, func(r record.Record) string { return r.Session + r.Tool + string(r.Arguments) })
		isAsTheAgentSaid := slices.Contains(got, "s"+"github_a"+`{"n":1,"context":true}`)
		if len(got) != c.calls || !isAsTheAgentSaid || len(r.doubts) != c.doubts {
			t.Errorf("calls %q, doubts %q", got, r.doubts)
		}
	}
}

func TestOnlyReleasedTracesAreForgottenAndTheyStaySo(t *testing.T) {
	r := newReceiver(t)
	r.post(rootSpan())
	r.post(toolSpan(2, 1, "{}"))
	if position := r.gatherer.Forget(r.now.Add(time.Hour), 0); position != 0 {
		t.Fatalf("forgot up to %d while spans were waiting", position)
	}
	r.release(true)
	if r.trimmed = r.gatherer.Forget(time.Time{}, r.gatherer.Size()-1); r.trimmed != 1 {
		t.Fatalf("forgot up to %d", r.trimmed)
	}
	r.restart()
	if r.release(true) > 0 {
		t.Errorf("the call came again without its parent: %q", described(r.records, byOwner))
	}
	r.gatherer.Forget(r.now.Add(time.Second), r.gatherer.Size())
	if r.gatherer.Size() != 0 || len(r.gatherer.traces) != 0 {
		t.Errorf("%d bytes and %d traces are left", r.gatherer.Size(), len(r.gatherer.traces))
	}
}

func TestAMalformedRequestIsToldFromAnEmptyOne(t *testing.T) {
	for _, c := range []struct {
		format, body string
		malformed    bool
	}{
		{OTLP.Name, ``, false},
		{OTLP.Name, `{}`, false},
		{OTLP.Name, `{"resourceSpans":[]}`, false},
		{OTLP.Name, `{"resourceSpans":[{"scopeSpans":[{}]}]}`, false},
		{OTLPProtobuf.Name, ``, false},
		{OTLPProtobuf.Name, "\x0a\x00", false},
		{OTLP.Name, `{"resourceSpans": [`, true},
		{OTLP.Name, `{"resourceSpans": 5}`, true},
		{OTLP.Name, `{"tool":"rm"}`, true},
		{OTLP.Name, `words`, true},
		{OTLPProtobuf.Name, "\x0a\x7f", true},
		{OTLPProtobuf.Name, `{"resourceSpans":[]}`, true},
	} {
		entry, source, err := readRequest(t, c.format, c.body)
		if entry != nil || errors.Is(err, ErrMalformed) != c.malformed || source.HasGaps() != c.malformed {
			t.Errorf("%s %q: error %v, rejected %d", c.format, c.body, err, source.Rejected)
		}
	}
}

// BenchmarkGather reads, holds and releases requests of 100 traces, each a root and a call.
func BenchmarkGather(b *testing.B) {
	var spans []string
	for i := range 100 {
		for _, span := range []string{toolSpan(2, 1, `{"path":"/tmp/a"}`), rootSpan()} {
			spans = append(spans, strings.Replace(span, `"01"`, fmt.Sprintf(`"%032x"`, i+1), 1))
		}
	}
	for b.Loop() {
		r := newReceiver(b)
		r.post(spans...)
		if got := r.release(true); got != 100 {
			b.Fatal(got)
		}
	}
}
