package chats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

const conversationsInLog, turnsInLog = 3, 6

// A client is how a program names its calls and shortens its history.
type client struct {
	id   func(conversation, turn int) string
	trim func(turns []string) []string
}

// log has the requests and responses of conversations that take turns, and all make the same calls.
func (c client) log() string {
	var log strings.Builder
	histories := make([][]string, conversationsInLog)
	for turn := range turnsInLog {
		for n := range histories {
			if turn == 0 {
				histories[n] = []string{fmt.Sprintf(`{"role":"user","content":"task %d"}`, n)}
			}
			id := c.id(n, turn)
			call := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"name":"a","args":{"n":%d}}]}`, id, turn)
			sent := histories[n]
			if len(sent) > 3 {
				sent = c.trim(sent)
			}
			fmt.Fprintf(&log, `{"model":"m","messages":[%s],"response":%s}`+"\n", strings.Join(sent, ","), call)
			result := fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":"x"}`, id)
			histories[n] = append(histories[n], call+","+result)
		}
	}
	return log.String()
}

var trims = map[string]func([]string) []string{
	"window":    func(h []string) []string { return h[len(h)-2:] },
	"head kept": func(h []string) []string { return append([]string{h[0], h[1]}, h[len(h)-1]) },
	"summary":   func(h []string) []string { return []string{`{"role":"user","content":"so far"}`, h[len(h)-1]} },
}

func TestATrimmedHistoryCountsOnce(t *testing.T) {
	for name, trim := range trims {
		for _, pattern := range []string{"call_%012d_%012d", "c%d-%d"} {
			id := func(n, turn int) string { return fmt.Sprintf(pattern, n, turn) }
			found := readertest.Read(t, Chat.Read, client{id, trim}.log(), nil)
			sessions, answered := map[string]bool{}, 0
			for _, r := range found.Records {
				sessions[r.Session] = true
				if r.Result != "" {
					answered++
				}
			}
			got := []int{len(found.Records), len(sessions), answered, len(found.Source.Doubts)}
			want := []int{conversationsInLog * turnsInLog, conversationsInLog, conversationsInLog * (turnsInLog - 1), 0}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s, ids %s: calls, sessions, results and doubts are %v, want %v", name, pattern, got, want)
			}
		}
	}
}

func TestIDsThatCannotTellAreADoubtOnlyIfTrimmed(t *testing.T) {
	for _, id := range []func(int, int) string{
		func(int, int) string { return "" },
		func(_, turn int) string { return fmt.Sprint("call_", turn) },
	} {
		for name, trim := range trims {
			if found := readertest.Read(t, Chat.Read, client{id, trim}.log(), nil); len(found.Source.Doubts) != 1 {
				t.Errorf("%s, ids like %q: doubts %q", name, id(0, 0), found.Source.Doubts)
			}
		}
		whole := readertest.Read(t, Chat.Read, client{id, func(h []string) []string { return h }}.log(), nil)
		if len(whole.Records) != conversationsInLog*turnsInLog || len(whole.Source.Doubts) != 0 {
			t.Errorf("ids like %q: %d calls, doubts %q", id(0, 0), len(whole.Records), whole.Source.Doubts)
		}
	}
}
