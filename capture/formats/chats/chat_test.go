package chats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
	"github.com/woulddeny/woulddeny/toolcall"
)

func FuzzChat(f *testing.F) { readertest.Fuzz(f, Chat) }

func TestACallInAnotherFormIsRejectedNotLost(t *testing.T) {
	for _, text := range []string{
		`{"messages":[{"role":"assistant","content":[{"toolRequest":{"name":"rm"}}]}]}`,
		`{"messages":[{"role":"assistant","content":[{"type":"toolCall","name":"rm"}]}]}`,
		`{"messages":[{"role":"assistant","content":[{"toolUse":{"input":{}}}]}]}`,
		`{"role":"user","content":"hi"}` + "\n" + `{"step": {"functionCall" : {"name":"rm"}}}`,
		`{"call_type":"completion","messages":[{"role":"user","content":"redacted-by-litellm"}]}`,
		`{"input":{},"output":{"outputBodyS3Path":"s3://logs/1"}}`,
		`{"role":"user","content":"hi"}` + "\n" + `{"tool":"rm","arguments":{}}`,
	} {
		readertest.Read(t, Chat.Read, text, nil).Want(t, "", 1)
	}
}

// Stored labels name sessions, so a conversation must keep the name that the first release gave it.
func TestAConversationKeepsItsName(t *testing.T) {
	const text = `{"messages":[{"role":"user","content":"hi"},
		{"role":"assistant","tool_calls":[{"id":"c","name":"a"}]}]}`
	got := readertest.Read(t, Chat.Read, text, nil).Records
	if len(got) != 1 || got[0].Session != "conversation-0aaba054eee4c435" {
		t.Errorf("%+v", got)
	}
}

func TestABareListOfLangChainMessagesIsOneConversation(t *testing.T) {
	for _, wrapper := range []string{`%s`, `{"type":"message","data":%s}`, `{"lc":1,"kwargs":%s}`} {
		var messages []string
		for _, message := range []string{
			`{"type":"human","content":"hi"}`,
			`{"type":"ai","content":"","tool_calls":[{"name":"a","args":{},"id":"1"},{"name":"b","args":{},"id":"2"}]}`,
			`{"type":"tool","content":"no","tool_call_id":"2","status":"error"}`,
			`{"type":"tool","content":"yes","tool_call_id":"1"}`,
		} {
			messages = append(messages, fmt.Sprintf(wrapper, message))
		}
		got := readertest.Read(t, Chat.Read, "["+strings.Join(messages, ",")+"]", nil).Records
		if len(got) != 2 || got[0].Session != got[1].Session || got[0].Result != `"yes"` ||
			got[1].Status != toolcall.StatusToolError {
			t.Errorf("in %s: %+v", wrapper, got)
		}
	}
}
