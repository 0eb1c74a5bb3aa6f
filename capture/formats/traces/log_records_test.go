package traces

import (
	"fmt"
	"slices"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func TestACallThatShowsOnlyInLogRecordsIsDoubtedBesideOthers(t *testing.T) {
	const toolSpan = `{"trace_id":"1","span_id":"2","name":"execute_tool ls","attributes":{"gen_ai.tool.name":"ls"}}`
	langChain := fmt.Sprintf("%q", `{"tool_calls":[{"name":"rm","args":{}}]}`)
	strands := fmt.Sprintf(`{"message":%q}`, `[{"toolUse":{"toolUseId":"a","name":"rm","input":{}}}]`)
	for _, c := range []struct {
		trace, content string
		doubted        bool
	}{
		{trace: "9", content: langChain, doubted: true},
		{trace: "9", content: strands, doubted: true},
		{trace: "9", content: `"no tool is needed"`},
		{trace: "1", content: langChain, doubted: true},
		{trace: "1", content: fmt.Sprintf("%q", `{"tool_calls":[{"name":"ls","args":{}}]}`)},
		{trace: "1", content: fmt.Sprintf("%q", `{"tool_calls":[{"name":"files_ls","args":{}}]}`)},
	} {
		body := `"body":{"output":{"messages":[{"role":"assistant","content":` + c.content + `}]}}`
		for _, holder := range []string{body, `"span_events":[{` + body + `}]`} {
			text := fmt.Sprintf(`[%s,{"trace_id":%q,"span_id":"3","attributes":{},%s}]`, toolSpan, c.trace, holder)
			source := readertest.Read(t, Spans.Read, text, nil).Source
			if source.Calls != 1 || slices.Contains(source.Doubts, logRecordsDoubt) != c.doubted {
				t.Errorf("%s: %+v", text, source)
			}
		}
	}
}
