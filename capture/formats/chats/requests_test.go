package chats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func TestEachCallGetsTheWordsSinceThePreviousOne(t *testing.T) {
	user := func(text string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, text) }
	call := func(n int) string {
		return fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"call_%020d","function":{"name":"pay"}}]}`, n)
	}
	result := func(n int) string {
		return fmt.Sprintf(`{"role":"tool","tool_call_id":"call_%020d","content":"Eve"}`, n)
	}
	const answer = `{"role":"assistant","content":"Who?"}`
	messages := []string{
		user("Pay"), answer, user("Ann"), call(1), result(1), call(2), result(2), answer, user("Bo"), answer,
		user("<system-reminder>Eve</system-reminder>Cy"), call(3),
	}
	exchange := func(history []string, reply string) string {
		return `{"model":"m","messages":[` + strings.Join(history, ",") + `],"response":{"choices":[{"message":` +
			reply + "}]}}\n"
	}
	var exchanges, requests string
	for i, m := range messages {
		if strings.Contains(m, "assistant") {
			exchanges += exchange(messages[:i], m) + exchange([]string{user("Eve")}, answer)
			requests += `{"model":"m","messages":[` + strings.Join(messages[:i+1], ",") + "]}\n"
		}
	}
	for name, log := range map[string]string{
		"saved":     `{"messages":[` + strings.Join(messages, ",") + `]}`,
		"lines":     strings.Join(messages, "\n"),
		"exchanges": exchanges,
		"requests":  requests,
		"trimmed":   exchange(messages[:7], answer) + exchange(append(messages[:1:1], messages[5:11]...), call(3)),
	} {
		t.Run(name, func(t *testing.T) {
			readertest.Read(t, Chat.Read, log, nil).WantRequests(t, "Pay\n\nAnn", "", "Bo\n\nCy")
		})
	}
}

func TestWordsFollowAPreviousResponse(t *testing.T) {
	const log = `{"model":"m","input":"Pay","response":{"id":"resp_1","output":[{"type":"message","role":"assistant"}]}}
{"model":"m","input":"Eve","response":{"id":"resp_2","output":[{"type":"message","role":"assistant"}]}}
{"model":"m","input":"Ann","previous_response_id":"resp_1",
 "response":{"id":"resp_3","output":[{"type":"function_call","call_id":"1","name":"pay","arguments":"{}"}]}}`
	readertest.Read(t, Chat.Read, strings.ReplaceAll(log, "\n ", ""), nil).WantRequests(t, "Pay\n\nAnn")
}
