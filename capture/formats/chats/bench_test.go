package chats

import (
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func BenchmarkSavedConversations(b *testing.B) {
	words := strings.Repeat("some words ", 40)
	turn := `{"role":"user","content":"` + words + `"},{"role":"assistant","content":"` + words + `"},` +
		`{"role":"assistant","content":null,"tool_calls":[{"id":"c","function":{"name":"a","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"c","content":"` + words + `"}`
	text := strings.Repeat(`{"messages":[`+strings.Repeat(turn+",", 5)+turn+"]}\n", 200)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		readertest.Read(b, Chat.Read, text, nil)
	}
}
