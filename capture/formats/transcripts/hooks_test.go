package transcripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzHooks(f *testing.F) { readertest.Fuzz(f, Hooks) }

func TestEqualCallsWithoutIDsArePairedInAnyOrder(t *testing.T) {
	const event = `{"hook_event_name":"%sToolUse","tool_name":"a","tool_input":{}}` + "\n"
	events := strings.NewReplacer("(", fmt.Sprintf(event, "Pre"), ")", fmt.Sprintf(event, "Post"))
	for _, order := range []string{"((()))", "(()())", "(())()", "()(())", "()()()", ")))"} {
		found := readertest.Read(t, Hooks.Read, events.Replace(order), nil)
		found.Want(t, "0 a {} ok\n0 a {} ok\n0 a {} ok", 0)
	}
}

func TestAHookEventOfAnUnknownKindIsRejected(t *testing.T) {
	readertest.Read(t, Hooks.Read, `{"hook_event_name":"beforeShellExecution","command":"ls"}`, nil).Want(t, "", 1)
}
