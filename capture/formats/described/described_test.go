package described

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzGeminiCLI(f *testing.F)   { readertest.Fuzz(f, GeminiCLI) }
func FuzzCopilotCLI(f *testing.F)  { readertest.Fuzz(f, CopilotCLI) }
func FuzzOpenHands(f *testing.F)   { readertest.Fuzz(f, OpenHands) }
func FuzzADK(f *testing.F)         { readertest.Fuzz(f, ADK) }
func FuzzInspect(f *testing.F)     { readertest.Fuzz(f, Inspect) }
func FuzzATIF(f *testing.F)        { readertest.Fuzz(f, ATIF) }
func FuzzAgentDojo(f *testing.F)   { readertest.Fuzz(f, AgentDojo) }
func FuzzOpencode(f *testing.F)    { readertest.Fuzz(f, Opencode) }
func FuzzCline(f *testing.F)       { readertest.Fuzz(f, Cline) }
func FuzzAntigravity(f *testing.F) { readertest.Fuzz(f, Antigravity) }
func FuzzQwenCode(f *testing.F)    { readertest.Fuzz(f, QwenCode) }
func FuzzCursor(f *testing.F)      { readertest.Fuzz(f, Cursor) }
func FuzzPi(f *testing.F)          { readertest.Fuzz(f, Pi) }
func FuzzOPA(f *testing.F)         { readertest.Fuzz(f, OPA) }

const copilotStart = `{"type":"session.start","data":{"sessionId":"s","context":{"cwd":"/repo"}}}` + "\n"

func TestWhatCannotBeReadIsRejected(t *testing.T) {
	for name, line := range map[string]string{
		"a call without a name":   `{"type":"tool.execution_start","data":{"toolCallId":"1"}}`,
		"a result without a call": `{"type":"tool.execution_complete","data":{"toolCallId":"1"}}`,
		"another format's call":   `{"role":"assistant","tool_calls":[{"function":{"name":"a"}}]}`,
	} {
		t.Run(name, func(t *testing.T) { readertest.Read(t, CopilotCLI.Read, copilotStart+line, nil).Want(t, "", 1) })
	}
}

func TestAHeaderHoldsForLaterCalls(t *testing.T) {
	const start = `{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"a"}}`
	calls := readertest.Read(t, CopilotCLI.Read, copilotStart+start, nil).Records
	if len(calls) != 1 || calls[0].Session != "s" || calls[0].Cwd != "/repo" {
		t.Errorf("%+v", calls)
	}
}

func TestALogPastTheSizeLimitIsReadInPieces(t *testing.T) {
	const count = 20
	samples := make([]string, count)
	for i := range samples {
		samples[i] = fmt.Sprintf(`{"id":%d,"epoch":1,"input":"%s","events":[{"event":"tool","id":"1","function":"a"}]}`,
			i, strings.Repeat("x", 1<<20))
	}
	log := `{"eval":{"task":"t","model":"m"},"samples":[` + strings.Join(samples, ",") + `]}`
	source := readertest.Read(t, Inspect.Read, log, nil).Source
	if source.Sessions != count || source.Rejected != 0 {
		t.Errorf("%+v", source)
	}
}
