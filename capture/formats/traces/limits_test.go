package traces

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func withField(span, field string) string { return "{" + field + "," + span[1:] }

func TestACallIsSampledIfAnySpanOfItsTraceSaysSo(t *testing.T) {
	root := spanWith(1, 0, "agent", "a", "b")
	for parent, want := range map[string]bool{
		root: false,
		withField(root, `"traceState":"ot=th:0"`):             false,
		withField(root, `"traceState":"ot=p:0;r:5"`):          false,
		withField(root, `"traceState":"spot=th:8"`):           false,
		withField(root, `"traceState":"ot=th:08"`):            true,
		withField(root, `"traceState":"a=b,ot=rv:12;th:c"`):   true,
		withField(root, `"traceState":"x=1,ot=rv:00;th:8"`):   true,
		withField(root, `"traceState":"ot=p:2"`):              true,
		spanWith(1, 0, "agent", "SampleRate", "1"):            false,
		spanWith(1, 0, "agent", "SampleRate", "10"):           true,
		spanWith(1, 0, "agent", "logfire.sample_rate", "0.5"): true,
	} {
		found := readertest.Read(t, OTLP.Read, request(toolSpan(2, 1, "{}"), parent), nil)
		if got := found.Records[0].Sampled; got != want {
			t.Errorf("%s: sampled is %v", parent, got)
		}
	}
}

func TestTextThatReachesALengthLimitIsUnknown(t *testing.T) {
	result := func(id int, text string) string {
		return spanWith(id, 0, "execute_tool a", "gen_ai.tool.call.result", text)
	}
	words := strings.Repeat("some words ", 100)
	for name, c := range map[string]struct {
		result, other string
		known         bool
	}{
		"two at a usual limit":  {words[:256], words[1:257], false},
		"as long as cut JSON":   {words[:77], `{"a":"` + words[:71], false},
		"one alone":             {words[:256], "short", true},
		"another is longer":     {words[:256], words, true},
		"two of an odd length":  {words[:257], words[1:258], true},
		"digests of one length": {strings.Repeat("a", 128), strings.Repeat("b", 128), true},
	} {
		found := readertest.Read(t, OTLP.Read, request(result(1, c.result), result(2, c.other)), nil)
		if known := found.Records[0].Result != ""; known != c.known {
			t.Errorf("%s: known is %v", name, known)
		}
	}
}

func TestLostAttributesCountWhereTheyMayHideSomething(t *testing.T) {
	read := func(span string) readertest.Found {
		return readertest.Read(t, OTLP.Read, request(withField(span, `"droppedAttributesCount":3`)), nil)
	}
	if found := read(spanWith(1, 0, "find", "output.value", "x")); len(found.Source.Doubts) != 1 {
		t.Errorf("a span of no kind: %q", found.Source.Doubts)
	}
	if found := read(spanWith(1, 0, "chat", "llm.model_name", "x")); len(found.Source.Doubts) != 0 {
		t.Errorf("a model's span: %q", found.Source.Doubts)
	}
	if !read(toolSpan(1, 0, "{}")).Records[0].Sampled {
		t.Error("a call that may have lost its session speaks for a whole one")
	}
}
