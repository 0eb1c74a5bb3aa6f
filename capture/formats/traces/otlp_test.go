package traces

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/internal/testkit"
	"github.com/woulddeny/woulddeny/toolcall/record"
)

func FuzzOTLP(f *testing.F)     { readertest.Fuzz(f, OTLP) }
func FuzzProtobuf(f *testing.F) { readertest.Fuzz(f, OTLPProtobuf) }

func request(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func spanWith(id, parent int, name, attribute, value string) string {
	return fmt.Sprintf(`{"traceId":"01","spanId":"%016x","parentSpanId":"%016x","name":%q,`+
		`"attributes":[{"key":%q,"value":{"stringValue":%q}}]}`, id, parent, name, attribute, value)
}

func toolSpan(id, parent int, arguments string) string {
	return spanWith(id, parent, "execute_tool a", "gen_ai.tool.call.arguments", arguments)
}

func TestASpanStaysOneCallWhenItsParentArrives(t *testing.T) {
	child := request(toolSpan(2, 1, "{}"))
	parent := request(spanWith(1, 0, "agent", "gen_ai.conversation.id", "s"))
	records := readertest.Read(t, OTLP.Read, child, nil).Records
	records = append(records, readertest.Read(t, OTLP.Read, child+"\n"+parent, nil).Records...)
	merged := record.Merge(records)
	if records[0].Slot != records[1].Slot || len(merged) != 1 || merged[0].Session != "s" {
		t.Errorf("%+v", merged)
	}
}

func TestADocumentPastTheSizeLimitIsReadInPieces(t *testing.T) {
	spans := make([]string, 20)
	for i := range spans {
		spans[i] = toolSpan(i+1, 0, strings.Repeat("x", 1<<20))
	}
	large, small := request(spans...), request(toolSpan(50, 0, "{}"))
	for _, text := range []string{large + "\n" + small, "[" + large + "," + small + "]"} {
		if found := readertest.Read(t, OTLP.Read, text, nil); len(found.Records) != 21 || found.Source.Rejected > 0 {
			t.Error(len(found.Records), found.Source.Rejects, found.Err)
		}
	}
}

func TestProtobufThatWasCutShortIsAnError(t *testing.T) {
	data, err := os.ReadFile("testdata/otlp-proto/one-call-in-three-layers.binpb")
	testkit.OK(t, err)
	if found := readertest.Read(t, OTLPProtobuf.Read, string(data[:len(data)-12]), nil); found.Err == nil {
		t.Errorf("%d calls and no error", len(found.Records))
	}
}
