package message

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestEachAPIsMessagesGiveTheSameEvents(t *testing.T) {
	for api, messages := range map[string]string{
		"Chat Completions": `[
			{"role":"user","content":"hi"},
			{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"a","arguments":"{\"n\":1}"}}]},
			{"role":"tool","tool_call_id":"c","content":"one"}]`,
		"Responses": `[
			{"role":"user","content":[{"type":"input_text","text":"hi"}]},
			{"type":"function_call","id":"item","call_id":"c","name":"a","arguments":"{\"n\":1}"},
			{"type":"function_call_output","call_id":"c","output":"one"}]`,
		"Anthropic": `[
			{"role":"user","content":"hi"},
			{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"a","input":{"n":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"one"}]}]`,
		"LangChain": `[
			{"type":"human","content":"hi"},
			{"type":"ai","tool_calls":[{"id":"c","name":"a","args":{"n":1}}]},
			{"type":"tool","tool_call_id":"c","content":"one"}]`,
	} {
		var got []string
		for _, message := range gjson.Parse(messages).Array() {
			for _, e := range Events(message) {
				got = append(got, describe(e))
			}
		}
		if text := strings.Join(got, "; "); text != `said hi; c calls a {"n":1}; c gives one` {
			t.Errorf("%s: %s", api, text)
		}
	}
}

func describe(e Event) string {
	switch e.Kind {
	case Called:
		return fmt.Sprintf("%s calls %s %s", e.ID, e.Tool, e.Arguments())
	case Answered:
		return e.ID + " gives " + gjson.Parse(e.Value.Raw).Str
	}
	return "said " + e.Value.Str
}
