package chats

import (
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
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
