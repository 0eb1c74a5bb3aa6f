package traces

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func TestARequestForAToolThatHasNoSpanIsRejected(t *testing.T) {
	for tool, rejected := range map[string]int64{"a": 0, "server_a": 0, "final_result": 0, "delete": 1} {
		model := spanWith(1, 0, "chat", "gen_ai.completion.0.tool_calls.0.name", tool)
		readertest.Read(t, OTLP.Read, request(model, toolSpan(2, 0, "{}")), nil).Want(t, "1 a {} ok", rejected)
	}
}
