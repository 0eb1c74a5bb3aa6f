package transcripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/woulddeny/woulddeny/capture/internal/reader/readertest"
)

func FuzzCodex(f *testing.F) { readertest.Fuzz(f, Codex) }

func FuzzCodexExec(f *testing.F) { readertest.Fuzz(f, CodexExec) }

// rollout writes rows that are each given as "second type payload".
func rollout(rows ...string) string {
	var text strings.Builder
	for ordinal, row := range rows {
		parts := strings.SplitN(row, " ", 3)
		fmt.Fprintf(&text, `{"timestamp":"2026-01-01T10:00:0%sZ","ordinal":%d,"type":%q,"payload":%s}`+"\n",
			parts[0], ordinal, parts[1], parts[2])
	}
	return text.String()
}

func TestAForkGivesCopiedCallsToTheThreadThatMadeThem(t *testing.T) {
	id := func(n int) string { return fmt.Sprintf("0000000%d-0000-7000-8000-000000000000", n) }
	meta := func(id, parent string) string {
		return fmt.Sprintf(`0 session_meta {"id":%q,"forked_from_id":%q}`, id, parent)
	}
	turn := func(n int) string { return fmt.Sprintf(`0 turn_context {"turn_id":%q}`, id(n)) }
	const call = ` response_item {"type":"function_call","name":"a","arguments":"{}"}`
	for name, c := range map[string]struct {
		rows    []string
		want    string // the session of each call, with "+" if the call has a time
		doubted bool
	}{
		"by a pause": {rows: []string{meta("c", "p"), meta("p", ""), "0" + call, "3" + call}, want: "p c+"},
		"by ordinal": {
			rows: []string{
				`0 session_meta {"id":"c","parent_thread_id":"p","subagent_history_start_ordinal":2}`,
				"3" + call, "3" + call,
			},
			want: "p c+",
		},
		"by turn": {
			rows: []string{
				meta(id(5), id(3)), meta(id(3), id(1)), meta(id(1), ""),
				turn(2), "0" + call, turn(4), "3" + call, turn(6), "3" + call,
			},
			want: id(1) + " " + id(3) + " " + id(5) + "+",
		},
		"joined files": {rows: []string{meta("p", ""), "0" + call, meta("q", ""), "0" + call}, want: "p+ q+"},
		"unclear":      {rows: []string{meta("c", "p"), meta("p", "g"), "0" + call}, want: "g", doubted: true},
	} {
		found := readertest.Read(t, Codex.Read, rollout(c.rows...), nil)
		var got []string
		for _, r := range found.Records {
			if r.Time.IsZero() {
				got = append(got, r.Session)
			} else {
				got = append(got, r.Session+"+")
			}
		}
		if strings.Join(got, " ") != c.want || (len(found.Source.Doubts) > 0) != c.doubted {
			t.Errorf("%s: sessions %q, doubts %q", name, got, found.Source.Doubts)
		}
	}
}

func TestAScriptWhoseCallsAreNotRecordedIsDoubted(t *testing.T) {
	const (
		script = `0 response_item {"type":"custom_tool_call","name":"exec","input":"tools.exec_command(a)"}`
		ran    = `1 event_msg {"type":"exec_command_end","call_id":"2","command":["ls"],"cwd":"file:///my%20app"}`
	)
	doubts := readertest.Read(t, Codex.Read, rollout(script), nil).Source.Doubts
	if len(doubts) != 1 || !strings.Contains(doubts[0], "exec_command") {
		t.Errorf("without the event: %q", doubts)
	}
	found := readertest.Read(t, Codex.Read, rollout(script, ran), nil)
	if len(found.Source.Doubts) > 0 || found.Records[1].Cwd != "/my app" {
		t.Errorf("with the event: doubts %q, folder %q", found.Source.Doubts, found.Records[1].Cwd)
	}
}

func TestACodexCallInAnUnknownShapeIsRejected(t *testing.T) {
	text := rollout(
		`0 response_item {"type":"novel","name":"a","arguments":"{}"}`,
		`0 event_msg {"type":"item_completed","item":{"type":"Novel","id":"1","tool":"a"}}`,
		`0 novel {"tool":"a"}`,
	)
	readertest.Read(t, Codex.Read, text, nil).Want(t, "", 3)
	text = `{"type":"item.completed","item":{"type":"novel","tool":"a"}}`
	readertest.Read(t, CodexExec.Read, text, nil).Want(t, "", 1)
}

func TestAnInterruptedCommandIsCancelledWhateverItsEventSays(t *testing.T) {
	const (
		call   = `0 response_item {"type":"function_call","call_id":"1","name":"shell","arguments":"{}"}`
		end    = `1 event_msg {"type":"exec_command_end","call_id":"1","exit_code":-1}`
		output = `1 response_item {"type":"function_call_output","call_id":"1",` +
			`"output":"Wall time: 1.0 seconds\naborted by user"}`
	)
	for _, log := range []string{rollout(call, output), rollout(call, end, output), rollout(call, output, end)} {
		found := readertest.Read(t, Codex.Read, log, nil)
		found.Want(t, `0 shell {} "Wall time: 1.0 seconds\naborted by user" cancelled`, 0)
	}
}
