package formats

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tidwall/gjson"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

const (
	spanLine = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"01","spanId":"02","name":"execute_tool ls",` +
		`"attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"execute_tool"}},` +
		`{"key":"gen_ai.tool.name","value":{"stringValue":"ls"}}]}]}]}]}` + "\n"
	wireLine = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"rm","arguments":{}}}` + "\n"
	chatLine = `{"messages":[{"role":"assistant","tool_calls":[{"id":"1","type":"function",` +
		`"function":{"name":"rm","arguments":"{}"}}]}]}` + "\n"
)

func TestCallsInASecondFormatAreCounted(t *testing.T) {
	for name, other := range map[string]string{"mcp": wireLine, "chat": chatLine, "calls": `{"tool":"rm"}` + "\n"} {
		found := readertest.Read(t, detectAndRead, strings.Repeat(spanLine, 30)+strings.Repeat(other, 3), nil)
		if found.Source.Rejected != 3 || found.Source.Rejects[0].Line != 31 {
			t.Errorf("spans and then %s: %+v", name, found.Source)
		}
	}
}

func TestIndentedValuesInTwoFormatsAreCounted(t *testing.T) {
	indent := func(line string) string { return gjson.Get(line, "@pretty").Raw }
	found := readertest.Read(t, detectAndRead, indent(chatLine)+indent(spanLine), nil)
	if found.Source.Calls != 1 || found.Source.Rejected != 1 || found.Source.Rejects[0].Line != 1 {
		t.Errorf("%+v", found.Source)
	}
}

func TestNoSampleIsTakenForMixedOrMisread(t *testing.T) {
	for _, sample := range readertest.Samples(t, "*/testdata/*") {
		if rejects := readertest.Read(t, detectAndRead, sample.Text, nil).Source.Rejects; len(rejects) > 0 {
			t.Errorf("%s: %v", sample.Path, rejects)
		}
	}
}

func TestAFileTakenForTheWrongFormatIsCounted(t *testing.T) {
	found := readertest.Read(t, detectAndRead, `{"observations":[],"log":[{"toolName":"rm"}]}`, nil)
	if found.Source.Rejected == 0 || !strings.Contains(fmt.Sprint(found.Source.Rejects), "--map") {
		t.Errorf("%+v", found.Source)
	}
}

func TestLogRecordsWithoutTheirSpansAreCounted(t *testing.T) {
	for _, request := range []string{
		`[{"toolUse": {"name": "rm"}}]`,
		`{"generations": [[{"message": {"tool_calls": [{"name": "rm", "args": {}}]}}]]}`,
		`[{"role": "assistant", "parts": [{"type": "tool_call", "name": "rm"}]}]`,
		`{"parts": [{"functionCall": {"name": "rm"}}]}`,
	} {
		body := fmt.Sprintf(`"body":{"output":{"messages":[{"role":"assistant","content":%q}]}}`, request)
		for _, holder := range []string{body, `"span_events":[{` + body + `}]`} {
			text := `{"traceId":"1","spanId":"2","attributes":{},` + holder + `}`
			readertest.Read(t, detectAndRead, text, nil).Want(t, "", 1)
		}
	}
}

func TestCodexEventsInsideAnotherObjectAreCounted(t *testing.T) {
	for _, item := range []string{
		`"type":"command_execution","command":"ls"`,
		`"type":"file_change","changes":[{"path":"a.go","kind":"delete"}]`,
		`"type":"web_search","query":"go"`,
	} {
		text := `{"events":[{"type":"item.started","item":{"id":"1",` + item + `}}]}`
		readertest.Read(t, detectAndRead, text, nil).Want(t, "", 1)
	}
}

func TestABuiltInToolsCallIsASignButItsDefinitionIsNot(t *testing.T) {
	for text, want := range map[string]bool{
		`{"type":"local_shell_call","action":{"command":["ls"]}}`:  true,
		`{"type":"patch_apply_end","changes":{}}`:                  true,
		`{"type":"exec_command_begin","cwd":"/"}`:                  true,
		`{"type":"FileChange","id":"1"}`:                           true,
		`{"type":"CommandExecution","id":"1"}`:                     true,
		`{"type":"WebSearch","id":"1","query":"go"}`:               true,
		`{"tools":[{"type":"web_search"},{"type":"local_shell"}]}`: false,
		`{"tools":[{"type":"web_search","filters":{}}]}`:           false,
	} {
		if got := hasCallSign([]byte(text)); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestAConversationWithoutCallsIsNoLoss(t *testing.T) {
	const text = `{"tools":[{"type":"function","function":{"name":"rm"}}],"usage":{"server_tool_use":{"n":0}},` +
		`"messages":[{"role":"assistant","content":"write {\"tool\":\"rm\"}","tool_calls":[]}]}`
	readertest.Read(t, detectAndRead, text, nil).Want(t, "", 0)
}

func TestASignIsFoundWhereverReadsEnd(t *testing.T) {
	for padding := range 500 {
		text := strings.Repeat(" ", padding) + `"tool_calls": [{"id"`
		if found, err := ShowsCalls(t.Context(), iotest.OneByteReader(strings.NewReader(text))); !found || err != nil {
			t.Fatal(padding, err)
		}
	}
}
